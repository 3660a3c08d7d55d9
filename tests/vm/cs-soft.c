// SPDX-License-Identifier: GPL-2.0
/*
 * Trace units and sinks made of software, under the kernel's real CoreSight
 * core. For a QEMU guest only.
 *
 * By default each CPU has an ETMv4 that reaches the shared tmc_etr0, and
 * tmc_etf0 is reached from CPU 0 alone. With ete=1 each has an ETE and a TRBE.
 *
 * A program traces itself by writing address and atom packets to /dev/cs_soft.
 * If its CPU's unit is on, they go to the sink, with the context and the
 * timestamps that the event asked for. Reading tells how the unit is set up.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/property.h>
#include <linux/sizes.h>

#include "cs-soft-kernel.h"

#define MAX_WRITE	SZ_4K
#define MAX_DEVICES	32
#define FRAME_SIZE	16
#define FRAME_DATA	14

/* The counters that the "strobing" feature loads */
#define TRCCNTRLDVR0	0x140
#define TRCCNTRLDVR1	0x144

enum {
	PKT_TRACE_INFO = 0x01, PKT_TIMESTAMP = 0x02, PKT_TRACE_ON = 0x04,
	PKT_IGNORE = 0x70, PKT_CONTEXT = 0x81,
};

enum { CONTEXT_A64 = BIT(4), CONTEXT_NS = BIT(5), CONTEXT_VMID = BIT(6), CONTEXT_CID = BIT(7) };

static bool ete;
module_param(ete, bool, 0444);

struct sink {
	int users;
	size_t len;
	u8 bytes[SZ_64K];
};

struct unit {
	int cpu;
	bool on;
	u8 trace_id;
	struct soft_options options;
	struct coresight_device *sink;
	feature_lock_t feature_lock;
	u64 regs[SZ_4K / 4];
	const char *config;
};

struct ring {
	void **pages;
	size_t size;
	bool snapshot;
};

struct stream {
	size_t len;
	u8 bytes[MAX_WRITE + 128];
};

/* One lock serves everything, the stream included. */
static DEFINE_RAW_SPINLOCK(lock);
static struct stream stream;
static DEFINE_PER_CPU(struct unit *, units);

static void *state_of(struct coresight_device *csdev)
{
	return dev_get_drvdata(csdev->dev.parent);
}

static void put(u64 value, int bytes)
{
	for (; bytes--; value >>= 8)
		stream.bytes[stream.len++] = value;
}

static void put_sync(void)
{
	put(0, 11);
	put(0x80, 1);
	put(PKT_TRACE_INFO, 2);
}

static void put_context(const struct soft_options *options)
{
	put(PKT_CONTEXT, 1);
	put(CONTEXT_A64 | CONTEXT_NS | (options->contextid2 ? CONTEXT_VMID : 0) |
	    (options->contextid1 ? CONTEXT_CID : 0), 1);
	if (options->contextid2)
		put(read_sysreg(contextidr_el1), 4);	/* at EL2 this is CONTEXTIDR_EL2 */
	if (options->contextid1)
		put(read_sysreg(contextidr_el1), 4);
}

static void put_timestamp(const struct soft_options *options)
{
	u64 now = read_sysreg(cntvct_el0);

	if (!options->timestamp)
		return;
	put(PKT_TIMESTAMP, 1);
	for (int i = 0; i < 8; i++, now >>= 7)
		put(now | 0x80, 1);
	put(now, 1);
}

/* A frame is an ID, the data, and the low bits that its even bytes cannot hold. */
static void format_frame(u8 *frame, u8 trace_id, const u8 *data)
{
	frame[0] = trace_id << 1 | 1;
	memcpy(frame + 1, data, FRAME_DATA);
	frame[FRAME_SIZE - 1] = 0;
	for (int i = 2; i <= FRAME_DATA; i += 2) {
		frame[FRAME_SIZE - 1] |= (frame[i] & 1) << i / 2;
		frame[i] &= ~1;
	}
}

static int flush(struct unit *unit)
{
	struct sink *sink = state_of(unit->sink);
	int err = 0;

	if (2 * stream.len + FRAME_SIZE > sizeof(sink->bytes) - sink->len) {
		err = -ENOSPC;
	} else if (coresight_is_percpu_sink(unit->sink)) {
		memcpy(sink->bytes + sink->len, stream.bytes, stream.len);
		sink->len += stream.len;
	} else {
		while (stream.len % FRAME_DATA)
			put(PKT_IGNORE, 1);
		for (size_t i = 0; i < stream.len; i += FRAME_DATA, sink->len += FRAME_SIZE)
			format_frame(sink->bytes + sink->len, unit->trace_id, stream.bytes + i);
	}
	stream.len = 0;
	return err;
}

static ssize_t soft_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	u8 *packets = len > MAX_WRITE ? ERR_PTR(-E2BIG) : memdup_user(from, len);
	struct unit *unit;
	int err = 0;

	if (IS_ERR(packets))
		return PTR_ERR(packets);
	raw_spin_lock_irq(&lock);
	unit = this_cpu_read(units);
	if (unit->on) {
		put_sync();
		put(PKT_TRACE_ON, 1);
		put_context(&unit->options);
		put_timestamp(&unit->options);
		memcpy(stream.bytes + stream.len, packets, len);
		stream.len += len;
		put_timestamp(&unit->options);
		err = flush(unit);
	}
	raw_spin_unlock_irq(&lock);
	kfree(packets);
	return err ?: len;
}

static ssize_t soft_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	static const char * const contextids[] = { "none", "el1", "el2", "both" };
	char text[256] = "off\n";
	struct soft_options *o;
	struct unit *unit;

	raw_spin_lock_irq(&lock);
	unit = this_cpu_read(units);
	o = &unit->options;
	if (unit->on)
		snprintf(text, sizeof(text),
			 "sink=%s config=%s window=%u period=%u timestamp=%u contextid=%s cycacc=%u cc_threshold=%u retstack=%u branch_broadcast=%u\n",
			 dev_name(&unit->sink->dev), unit->config,
			 (u32)unit->regs[TRCCNTRLDVR0 / 4], (u32)unit->regs[TRCCNTRLDVR1 / 4],
			 o->timestamp, contextids[o->contextid1 + 2 * o->contextid2],
			 o->cycacc, o->cc_threshold, o->retstack, o->branch_broadcast);
	raw_spin_unlock_irq(&lock);
	return simple_read_from_buffer(to, size, pos, text, strlen(text));
}

static const struct file_operations soft_fops = {
	.owner = THIS_MODULE, .read = soft_read, .write = soft_write,
};

static struct miscdevice soft_misc = {
	.minor = MISC_DYNAMIC_MINOR, .name = "cs_soft", .fops = &soft_fops, .mode = 0666,
};

static int __maybe_unused source_cpu(struct coresight_device *csdev)
{
	return ((struct unit *)state_of(csdev))->cpu;
}

/* The core calls this and the other operations on the traced CPU, with interrupts off. */
static int source_start(struct coresight_device *csdev, struct perf_event *event, u8 trace_id)
{
	struct unit *unit = state_of(csdev);

	if (!event)
		return -EINVAL;
	unit->options = read_options(&event->attr);
	unit->trace_id = trace_id;
	unit->config = "none";
	memset(unit->regs, 0, sizeof(unit->regs));
	if (unit->options.configid) {
		struct cscfg_config_csdev *active;
		int err = cscfg_csdev_enable_active_config(csdev, unit->options.configid,
							   unit->options.preset);

		if (err)
			return err;
		active = csdev->active_cscfg_ctxt;
		if (active)
			unit->config = active->config_desc->name;
	}

	raw_spin_lock(&lock);
	unit->on = true;
	put_sync();
	flush(unit);
	raw_spin_unlock(&lock);
	return 0;
}

static void source_disable(struct coresight_device *csdev, struct perf_event *event)
{
	struct unit *unit = state_of(csdev);

	unit->on = false;
	if (unit->options.configid)
		cscfg_csdev_disable_active_config(csdev);
}

static int source_load_feature(struct coresight_device *csdev, struct cscfg_feature_csdev *feature)
{
	struct unit *unit = state_of(csdev);

	feature->drv_spinlock = &unit->feature_lock;
	for (int i = 0; i < feature->nr_regs; i++) {
		u32 offset = feature->feat_desc->regs_desc[i].offset;

		feature->regs_csdev[i].driver_regval = &unit->regs[offset / 4];
	}
	return 0;
}

static int sink_start(struct coresight_device *csdev)
{
	struct sink *sink = state_of(csdev);

	raw_spin_lock(&lock);
	if (!sink->users++)
		sink->len = 0;
	this_cpu_read(units)->sink = csdev;
	raw_spin_unlock(&lock);
	return 0;
}

static int sink_disable(struct coresight_device *csdev)
{
	struct sink *sink = state_of(csdev);
	int left;

	raw_spin_lock(&lock);
	left = --sink->users;
	raw_spin_unlock(&lock);
	return left ? -EBUSY : 0;
}

static void *sink_alloc(struct coresight_device *csdev, struct perf_event *event,
			void **pages, int nr_pages, bool snapshot)
{
	struct ring ring = { pages, nr_pages * PAGE_SIZE, snapshot };

	return kmemdup(&ring, sizeof(ring), GFP_KERNEL);
}

static void sink_free(void *ring)
{
	kfree(ring);
}

/* As with a TMC, the last CPU to leave a shared sink takes the trace of them all. */
static unsigned long sink_update(struct coresight_device *csdev,
				 struct perf_output_handle *handle, void *config)
{
	struct sink *sink = state_of(csdev);
	struct ring *ring = config;
	size_t len = 0;

	raw_spin_lock(&lock);
	if (sink->users == 1)
		swap(len, sink->len);
	if (!ring->snapshot && len > handle->size) {
		perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
		len = round_down(handle->size, FRAME_SIZE);
	}
	for (size_t i = 0; i < len; i++) {
		size_t at = (handle->head + i) % ring->size;

		((u8 *)ring->pages[at / PAGE_SIZE])[at % PAGE_SIZE] = sink->bytes[i];
	}
	raw_spin_unlock(&lock);

	if (coresight_is_percpu_sink(csdev))
		perf_aux_output_flag(handle, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	if (ring->snapshot)
		handle->head += len;
	return len;
}

static const struct coresight_ops source_device_ops = {
	SOURCE_DEVICE_OPS
	.source_ops = &(const struct coresight_ops_source) {
		SOURCE_OPS
		.enable = source_enable,
		.disable = source_disable,
	},
};

static const struct coresight_ops sink_device_ops = {
	.sink_ops = &(const struct coresight_ops_sink) {
		.enable = sink_enable,
		.disable = sink_disable,
		.alloc_buffer = sink_alloc,
		.free_buffer = sink_free,
		.update_buffer = sink_update,
	},
};

/* A file of a trace unit, with its text for ETMv4.4 and for ETE */
struct unit_file {
	struct device_attribute attr;
	const char *text[2];
};

static ssize_t unit_file_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct unit_file, attr)->text[ete]);
}

#define UNIT_FILE(name, ...) \
	static struct unit_file name = { __ATTR(name, 0444, unit_file_show, NULL), { __VA_ARGS__ } }

UNIT_FILE(trcidr0, "0x28000ea1", "0x28000ea1");
UNIT_FILE(trcidr1, "0x4100f440", "0x4100fff0");
UNIT_FILE(trcidr2, "0x20001088", "0xc0001088");
UNIT_FILE(trcidr8, "0x0", "0x0");
UNIT_FILE(trcauthstatus, "0xcc", "0xcc");
UNIT_FILE(trcdevarch, "0x47744a13", "0x47705a13");
UNIT_FILE(ts_source, "-1", "1");

static struct attribute *idr_files[] = {
	&trcidr0.attr.attr, &trcidr1.attr.attr, &trcidr2.attr.attr, &trcidr8.attr.attr, NULL
};
static struct attribute *mgmt_files[] = { &trcauthstatus.attr.attr, &trcdevarch.attr.attr, NULL };
static struct attribute *top_files[] = { &ts_source.attr.attr, NULL };

static const struct attribute_group *unit_groups[] = {
	&(struct attribute_group) { .name = "trcidr", .attrs = idr_files },
	&(struct attribute_group) { .name = "mgmt", .attrs = mgmt_files },
	&(struct attribute_group) { .attrs = top_files },
	NULL
};

/* The devices, in the order of their making */
static struct soft_device {
	struct platform_device *parent;
	struct coresight_device *csdev;
	int cpu;
} devices[MAX_DEVICES];
static int nr_devices;

/* The core pins the driver of a device's parent, and finds connections by its fwnode. */
static struct platform_driver soft_driver = { .driver.name = "cs_soft" };

static int describe(struct coresight_desc *desc, const char *prefix, int cpu, size_t state_size)
{
	struct platform_device *parent;
	void *state;
	int err;

	if (nr_devices == MAX_DEVICES)
		return -E2BIG;
	parent = platform_device_register_simple("cs_soft", nr_devices, NULL, 0);
	if (IS_ERR(parent))
		return PTR_ERR(parent);
	devices[nr_devices++] = (struct soft_device){ .parent = parent, .cpu = cpu };
	err = device_create_managed_software_node(&parent->dev, (struct property_entry[]){ {} }, NULL);
	if (err)
		return err;

	desc->dev = &parent->dev;
	desc->name = devm_kasprintf(desc->dev, GFP_KERNEL, "%s%d", prefix, max(cpu, 0));
	desc->pdata = devm_kzalloc(desc->dev, sizeof(*desc->pdata), GFP_KERNEL);
	state = devm_kzalloc(desc->dev, state_size, GFP_KERNEL);
	dev_set_drvdata(desc->dev, state);
	if (cpu >= 0)
		bind_to_cpu(desc, cpu);
	return desc->name && desc->pdata && state ? 0 : -ENOMEM;
}

static struct coresight_device *add(struct coresight_desc *desc)
{
	struct coresight_device *csdev = coresight_register(desc);

	if (!IS_ERR(csdev))
		devices[nr_devices - 1].csdev = csdev;
	return csdev;
}

static int add_sink(const char *prefix, int cpu, enum coresight_dev_subtype_sink subtype)
{
	struct coresight_desc desc = {
		.type = CORESIGHT_DEV_TYPE_SINK,
		.subtype.sink_subtype = subtype,
		.ops = &sink_device_ops,
	};
	struct coresight_device *csdev;
	int err = describe(&desc, prefix, cpu, sizeof(struct sink));

	if (err)
		return err;
	expect_inputs(&desc, cpu < 0 ? nr_cpu_ids : 0);
	csdev = add(&desc);
	if (!IS_ERR(csdev) && cpu >= 0)
		coresight_set_percpu_sink(cpu, csdev);
	return PTR_ERR_OR_ZERO(csdev);
}

/* The unit is connected to the first @nr_sinks devices. */
static int add_unit(const char *prefix, int cpu, int nr_sinks)
{
	struct cscfg_csdev_feat_ops feature_ops = { .load_feat = source_load_feature };
	struct coresight_desc desc = {
		.type = CORESIGHT_DEV_TYPE_SOURCE,
		.subtype.source_subtype = CORESIGHT_DEV_SUBTYPE_SOURCE_PROC,
		.ops = &source_device_ops,
		.groups = unit_groups,
	};
	int err = describe(&desc, prefix, cpu, sizeof(struct unit));
	struct coresight_device *csdev;
	struct unit *unit;

	for (int i = 0; i < nr_sinks && !err; i++)
		err = connect(&desc, i, &devices[i].parent->dev, cpu);
	if (err)
		return err;

	unit = dev_get_drvdata(desc.dev);
	unit->cpu = cpu;
	init_feature_lock(&unit->feature_lock);
	per_cpu(units, cpu) = unit;
	csdev = add(&desc);
	return PTR_ERR_OR_ZERO(csdev) ?: etm_perf_symlink(csdev, true) ?:
	       cscfg_register_csdev(csdev, CS_CFG_MATCH_CLASS_SRC_ALL | CS_CFG_MATCH_CLASS_SRC_ETM4,
				    &feature_ops);
}

static int add_devices(void)
{
	int cpu, err = 0;

	if (!ete)
		err = add_sink("tmc_etr", -1, CORESIGHT_DEV_SUBTYPE_SINK_SYSMEM) ?:
		      add_sink("tmc_etf", -1, CORESIGHT_DEV_SUBTYPE_SINK_BUFFER);
	for_each_online_cpu(cpu) {
		if (!err && ete)
			err = add_sink("trbe", cpu, CORESIGHT_DEV_SUBTYPE_SINK_PERCPU_SYSMEM) ?:
			      add_unit("ete", cpu, 0);
		else if (!err)
			err = add_unit("etm", cpu, cpu ? 1 : 2);
	}
	return err;
}

static void remove_devices(void)
{
	while (nr_devices--) {
		struct soft_device *device = &devices[nr_devices];
		struct coresight_device *csdev = device->csdev;

		if (csdev && csdev->type == CORESIGHT_DEV_TYPE_SOURCE) {
			cscfg_unregister_csdev(csdev);
			etm_perf_symlink(csdev, false);
		} else if (device->cpu >= 0) {
			coresight_set_percpu_sink(device->cpu, NULL);
		}
		if (csdev)
			coresight_unregister(csdev);
		platform_device_unregister(device->parent);
	}
	platform_driver_unregister(&soft_driver);
}

static int __init soft_init(void)
{
	int err = platform_driver_register(&soft_driver);

	if (err)
		return err;
	err = add_devices() ?: misc_register(&soft_misc);
	if (err)
		remove_devices();
	return err;
}
module_init(soft_init);

static void __exit soft_exit(void)
{
	misc_deregister(&soft_misc);
	remove_devices();
}
module_exit(soft_exit);

MODULE_DESCRIPTION("CoreSight trace units and sinks in software, to test perf record");
MODULE_LICENSE("GPL");
