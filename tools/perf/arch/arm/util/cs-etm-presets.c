// SPDX-License-Identifier: GPL-2.0
/* Read the description and the presets of a system configuration from configfs. */
#include <api/fs/fs.h>
#include <limits.h>
#include <linux/string.h>
#include <stdio.h>
#include <stdlib.h>

#include "cs-etm-presets.h"

static char *read_line(const char *config, const char *file)
{
	char path[PATH_MAX], *text, *line;
	size_t size;

	snprintf(path, sizeof(path), "kernel/config/cs-syscfg/configurations/%s/%s", config, file);
	if (sysfs__read_str(path, &text, &size))
		return NULL;
	line = strndup(text, size);
	free(text);
	if (line) {
		strreplace(line, '\n', ' ');
		strim(line);
	}
	return line;
}

char *cs_etm_config__description(const char *config)
{
	return read_line(config, "description");
}

char *cs_etm_config__preset(const char *config, int preset)
{
	char file[32];

	snprintf(file, sizeof(file), "preset%d/values", preset);
	return read_line(config, file);
}

int cs_etm_config__nr_presets(const char *config)
{
	char *line = cs_etm_config__description(config);
	int nr = -1;

	while (line) {
		free(line);
		nr++;
		line = cs_etm_config__preset(config, nr + 1);
	}
	return nr;
}
