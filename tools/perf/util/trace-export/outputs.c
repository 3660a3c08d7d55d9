// SPDX-License-Identifier: GPL-2.0
/* Write each file under a temporary name, so that a failure leaves earlier output alone. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "debug.h"
#include "trace-export/outputs.h"

struct auxtrace_output {
	struct auxtrace_output *older;
	char *path;
	char *undo;		/* the temporary file, or the directory that was made */
	FILE *file;		/* while it is open */
	bool directory;
};

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ };
/* A signal handler takes no argument, so it finds the files to remove here. */
static struct auxtrace_outputs *pending;

static void undo(const struct auxtrace_output *output)
{
	if (output->undo)
		unlinkat(AT_FDCWD, output->undo, output->directory ? AT_REMOVEDIR : 0);
}

static void forget(struct auxtrace_output *output)
{
	char *name = output->undo;

	WRITE_ONCE(output->undo, NULL);
	free(name);
}

static void undo_and_die(int sig)
{
	for (const struct auxtrace_output *output = pending->newest; output; output = output->older)
		undo(output);
	signal(sig, SIG_DFL);
	raise(sig);
}

/* A signal that is ignored stays so. */
static void swap_handlers(sighandler_t old, sighandler_t new)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		struct sigaction now;

		if (!sigaction(fatal_signals[i], NULL, &now) && now.sa_handler == old)
			signal(fatal_signals[i], new);
	}
}

void auxtrace_outputs__init(struct auxtrace_outputs *outputs, bool trial)
{
	*outputs = (struct auxtrace_outputs) { .trial = trial };
	pending = outputs;
	swap_handlers(SIG_DFL, undo_and_die);
}

static int failed(const char *path)
{
	char text[STRERR_BUFSIZE];

	pr_err("Cannot write %s: %s\n", path, str_error_r(errno, text, sizeof(text)));
	return -EIO;
}

/* A symbolic link stays one. */
static struct auxtrace_output *add(struct auxtrace_outputs *outputs, const char *path)
{
	struct auxtrace_output *output = zalloc(sizeof(*output));

	if (!output)
		return NULL;
	output->older = outputs->newest;
	/* The signal handler must not see the list before the link. */
	barrier();
	outputs->newest = output;
	output->path = realpath(path, NULL) ?: errno == ENOMEM ? NULL : strdup(path);
	return output->path ? output : NULL;
}

int auxtrace_outputs__mkdir(struct auxtrace_outputs *outputs, const char *path)
{
	const char *end = path;
	char inside[PATH_MAX];

	do {
		struct auxtrace_output *output = add(outputs, path);
		char *part;

		if (!output)
			return failed(path);
		end = strchrnul(end + strspn(end, "/"), '/');
		output->directory = true;
		part = strndup(path, end - path);
		if (part && !mkdir(part, 0777)) {
			output->undo = part;
			continue;
		}
		free(part);
		if (errno != EEXIST)
			return failed(path);
	} while (*end);

	/* With the slash, a file of that name fails too. */
	scnprintf(inside, sizeof(inside), "%s/", path);
	return access(inside, W_OK | X_OK) ? failed(path) : 0;
}

static FILE *create(struct auxtrace_output *output, const char *path, bool trial)
{
	struct stat old;
	bool exists = !stat(path, &old);
	FILE *file;

	if (!strcmp(path, "-"))
		return fdopen(dup(STDOUT_FILENO), "w");
	/* The reader of a named pipe would take a trial for an empty output. */
	if (exists && trial && S_ISFIFO(old.st_mode))
		return access(path, W_OK) ? NULL : fopen("/dev/null", "w");
	/* A pipe or a device has nothing to keep, and a directory fails here. */
	if (exists && !S_ISREG(old.st_mode))
		return fopen(path, "w");

	if (asprintf(&output->undo, "%s.%d~", output->path, getpid()) < 0) {
		output->undo = NULL;
		return NULL;
	}
	file = fopen(output->undo, "wx");
	if (!file)
		forget(output);
	else if (exists)
		fchmod(fileno(file), old.st_mode & ACCESSPERMS);
	return file;
}

FILE *auxtrace_outputs__open(struct auxtrace_outputs *outputs, const char *path)
{
	struct auxtrace_output *output = add(outputs, path);
	FILE *file = output ? create(output, path, outputs->trial) : NULL;

	if (!file)
		failed(path);
	else
		output->file = file;
	return file;
}

int auxtrace_outputs__close(struct auxtrace_outputs *outputs, FILE *file)
{
	struct auxtrace_output *output = outputs->newest;
	bool bad = ferror(file);

	while (output->file != file)
		output = output->older;
	output->file = NULL;
	return fclose(file) || bad ? failed(output->path) : 0;
}

int auxtrace_outputs__commit(struct auxtrace_outputs *outputs)
{
	for (struct auxtrace_output *output = outputs->newest; output; output = output->older) {
		if (output->undo && !output->directory && rename(output->undo, output->path))
			return failed(output->path);
		forget(output);
	}
	return 0;
}

void auxtrace_outputs__exit(struct auxtrace_outputs *outputs)
{
	while (outputs->newest) {
		struct auxtrace_output *output = outputs->newest;

		if (output->file)
			fclose(output->file);
		undo(output);
		WRITE_ONCE(outputs->newest, output->older);
		free(output->undo);
		free(output->path);
		free(output);
	}
	swap_handlers(undo_and_die, SIG_DFL);
}
