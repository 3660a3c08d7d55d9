// SPDX-License-Identifier: GPL-2.0
/* Write each file under a temporary name, so that a failure leaves earlier output alone. */
#include <errno.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auxtrace-outputs.h"
#include "debug.h"
#include "util.h"

struct auxtrace_output {
	char *path;
	char *undo;		/* the temporary file, or the directory that was made */
	bool directory;
};

static int failed(const char *path)
{
	char text[STRERR_BUFSIZE];

	pr_err("Cannot write %s: %s\n", path, str_error_r(errno, text, sizeof(text)));
	return -EIO;
}

/* A symbolic link stays one. */
static struct auxtrace_output *add(struct auxtrace_outputs *outputs, const char *path)
{
	struct auxtrace_output new = { .path = realpath(path, NULL) ?: strdup(path) };

	if (!new.path || realloc_array_as_needed(outputs->all, outputs->size, outputs->nr, NULL)) {
		free(new.path);
		errno = ENOMEM;
		return NULL;
	}
	outputs->all[outputs->nr] = new;
	return &outputs->all[outputs->nr++];
}

int auxtrace_outputs__mkdir(struct auxtrace_outputs *outputs, const char *path)
{
	const char *end = path;

	do {
		struct auxtrace_output *output = add(outputs, path);

		if (!output)
			return failed(path);
		end = strchrnul(end + strspn(end, "/"), '/');
		output->directory = true;
		output->undo = strndup(path, end - path);
		if (output->undo && !mkdir(output->undo, 0777))
			continue;
		zfree(&output->undo);
		if (errno != EEXIST)
			return failed(path);
	} while (*end);
	return 0;
}

static FILE *create(struct auxtrace_output *output, const char *path)
{
	struct stat old;
	bool exists = !stat(path, &old);
	FILE *file;

	if (!strcmp(path, "-"))
		return fdopen(dup(STDOUT_FILENO), "w");
	/* A pipe or a device has nothing to keep, and a directory fails here. */
	if (exists && !S_ISREG(old.st_mode))
		return fopen(path, "w");

	if (asprintf(&output->undo, "%s.%d~", output->path, getpid()) < 0) {
		output->undo = NULL;
		return NULL;
	}
	file = fopen(output->undo, "wx");
	if (!file)
		zfree(&output->undo);
	else if (exists)
		fchmod(fileno(file), old.st_mode & ACCESSPERMS);
	return file;
}

FILE *auxtrace_outputs__open(struct auxtrace_outputs *outputs, const char *path)
{
	struct auxtrace_output *output = add(outputs, path);
	FILE *file = output ? create(output, path) : NULL;

	if (!file)
		failed(path);
	return file;
}

int auxtrace_outputs__close(struct auxtrace_outputs *outputs, FILE *file)
{
	bool bad = ferror(file);

	return fclose(file) || bad ? failed(outputs->all[outputs->nr - 1].path) : 0;
}

int auxtrace_outputs__commit(struct auxtrace_outputs *outputs)
{
	for (size_t i = 0; i < outputs->nr; i++) {
		struct auxtrace_output *output = &outputs->all[i];

		if (output->undo && !output->directory && rename(output->undo, output->path))
			return failed(output->path);
		zfree(&output->undo);
	}
	return 0;
}

void auxtrace_outputs__exit(struct auxtrace_outputs *outputs)
{
	while (outputs->nr) {
		struct auxtrace_output *output = &outputs->all[--outputs->nr];

		if (output->undo)
			remove(output->undo);
		free(output->undo);
		free(output->path);
	}
	zfree(&outputs->all);
}
