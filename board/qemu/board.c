// SPDX-License-Identifier: GPL-2.0
/*
 * "-device trace-board[,truth=FILE]": add trace hardware to QEMU's virt machine,
 * and to its device tree.
 *
 * With virtualization=on each CPU gets an ETE, a TRBE and SPE. Otherwise each
 * gets an ETM, and all share a funnel and an ETR.
 */
#include "sinks.h"
#include "hw/arm/fdt.h"
#include "hw/arm/virt.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "sysemu/cpu-timers.h"
#include "sysemu/device_tree.h"

#include "spe.h"
#include "truth.h"

/* These addresses and interrupts are free on the virt machine. */
#define ETR_BASE	0x0b000000
#define FUNNEL_BASE	0x0b010000
#define ETM_BASE(cpu)	(0x0b020000 + 0x10000 * (cpu))
#define SPE_PPI		5
#define TRBE_PPI	6

struct trace_board {
	DeviceState parent;
	char *truth;
};

static char *add_node(void *fdt, char *path, const char *compatible)
{
	qemu_fdt_add_subnode(fdt, path);
	qemu_fdt_setprop_string(fdt, path, "compatible", compatible);
	return path;
}

static char *add_amba_node(VirtMachineState *vms, const char *name, hwaddr base,
			   const char *compatible)
{
	void *fdt = MACHINE(vms)->fdt;
	char *path = add_node(fdt, g_strdup_printf("/%s@%" PRIx64, name, base), compatible);
	char *both = g_strdup_printf("%s%carm,primecell", compatible, 0);

	qemu_fdt_setprop(fdt, path, "compatible", both, strlen(compatible) + sizeof(" arm,primecell"));
	g_free(both);
	qemu_fdt_setprop_sized_cells(fdt, path, "reg", 2, base, 2, 4 * CS_NR_REGS);
	qemu_fdt_setprop_cell(fdt, path, "clocks", vms->clock_phandle);
	qemu_fdt_setprop_string(fdt, path, "clock-names", "apb_pclk");
	return path;
}

static char *add_endpoint(void *fdt, const char *node, const char *direction, int number)
{
	g_autofree char *ports = g_strdup_printf("%s/%s-ports", node, direction);
	g_autofree char *port = g_strdup_printf("%s/port@%d", ports, number);
	char *endpoint = g_strdup_printf("%s/endpoint", port);

	qemu_fdt_add_path(fdt, endpoint);
	qemu_fdt_setprop_cell(fdt, ports, "#address-cells", 1);
	qemu_fdt_setprop_cell(fdt, ports, "#size-cells", 0);
	qemu_fdt_setprop_cell(fdt, port, "reg", number);
	qemu_fdt_setprop_cell(fdt, endpoint, "phandle", qemu_fdt_alloc_phandle(fdt));
	return endpoint;
}

static void link_nodes(void *fdt, const char *from, const char *to, int port)
{
	g_autofree char *out = add_endpoint(fdt, from, "out", 0);
	g_autofree char *in = add_endpoint(fdt, to, "in", port);

	qemu_fdt_setprop_phandle(fdt, out, "remote-endpoint", in);
	qemu_fdt_setprop_phandle(fdt, in, "remote-endpoint", out);
}

static void bind_node(void *fdt, const char *node, CPUState *cs)
{
	g_autofree char *cpu = g_strdup_printf("/cpus/cpu@%d", cs->cpu_index);

	qemu_fdt_setprop_phandle(fdt, node, "cpu", cpu);
}

static void add_ppi_node(void *fdt, const char *path, const char *compatible, int ppi)
{
	g_autofree char *node = add_node(fdt, g_strdup(path), compatible);

	qemu_fdt_setprop_cells(fdt, node, "interrupts", GIC_FDT_IRQ_TYPE_PPI, ppi,
			       GIC_FDT_IRQ_FLAGS_LEVEL_HI);
}

static qemu_irq ppi_of(VirtMachineState *vms, CPUState *cs, int ppi)
{
	/* The GIC's inputs are the shared interrupts, and then a bank for each CPU. */
	int shared = object_property_get_uint(OBJECT(vms->gic), "num-irq", NULL) - GIC_INTERNAL;

	return qdev_get_gpio_in(vms->gic, shared + cs->cpu_index * GIC_INTERNAL + GIC_NR_SGIS + ppi);
}

static void set_id_register(ARMCPU *cpu, int crm, int op2, u64 value)
{
	u32 key = ENCODE_AA64_CP_REG(CP_REG_ARM64_SYSREG_CP, 0, crm, 3, 0, op2);

	((ARMCPRegInfo *)get_arm_cp_reginfo(cpu->cp_regs, key))->resetvalue = value;
}

static void announce_features(ARMCPU *cpu)
{
	u64 dfr0 = cpu->isar.id_aa64dfr0;

	dfr0 = FIELD_DP64(dfr0, ID_AA64DFR0, TRACEVER, 1);
	dfr0 = FIELD_DP64(dfr0, ID_AA64DFR0, TRACEFILT, 1);
	dfr0 = FIELD_DP64(dfr0, ID_AA64DFR0, TRACEBUFFER, 1);
	dfr0 = FIELD_DP64(dfr0, ID_AA64DFR0, PMSVER, 3);
	set_id_register(cpu, 5, 0, dfr0);

	/* Without E0PD the kernel turns KPTI on, and then refuses both TRBE and SPE. */
	cpu->isar.id_aa64mmfr2 = FIELD_DP64(cpu->isar.id_aa64mmfr2, ID_AA64MMFR2, E0PD, 1);
	set_id_register(cpu, 7, 2, cpu->isar.id_aa64mmfr2);
}

static void add_trbe_machine(VirtMachineState *vms)
{
	void *fdt = MACHINE(vms)->fdt;
	CPUState *cs;

	add_ppi_node(fdt, "/trbe", "arm,trace-buffer-extension", TRBE_PPI);
	add_ppi_node(fdt, "/spe-pmu", "arm,statistical-profiling-extension-v1", SPE_PPI);
	CPU_FOREACH(cs) {
		struct trace_cpu *tc = trace_cpu_new(ARM_CPU(cs));
		g_autofree char *node = add_node(fdt, g_strdup_printf("/ete-%d", cs->cpu_index),
						 "arm,embedded-trace-extension");

		bind_node(fdt, node, cs);
		announce_features(tc->cpu);
		tc->etm = etm_new(tc, true);
		trbe_new(tc->etm, ppi_of(vms, cs, TRBE_PPI));
		tc->spe = spe_new(tc, ppi_of(vms, cs, SPE_PPI));
	}
}

static void add_etr_machine(VirtMachineState *vms)
{
	g_autofree char *sink = add_amba_node(vms, "etr", ETR_BASE, "arm,coresight-tmc");
	g_autofree char *funnel = add_amba_node(vms, "funnel", FUNNEL_BASE,
						"arm,coresight-dynamic-funnel");
	struct etr *etr = etr_new(FUNNEL_BASE, ETR_BASE);
	void *fdt = MACHINE(vms)->fdt;
	CPUState *cs;

	link_nodes(fdt, funnel, sink, 0);
	CPU_FOREACH(cs) {
		struct trace_cpu *tc = trace_cpu_new(ARM_CPU(cs));
		g_autofree char *node = add_amba_node(vms, "etm", ETM_BASE(cs->cpu_index),
						      "arm,coresight-etm4x");

		bind_node(fdt, node, cs);
		link_nodes(fdt, node, funnel, cs->cpu_index);
		tc->etm = etm_new(tc, false);
		etm_map(tc->etm, ETM_BASE(cs->cpu_index));
		etr_connect(etr, tc->etm);
	}
}

static void realize(DeviceState *dev, Error **errp)
{
	struct trace_board *board = container_of(dev, struct trace_board, parent);
	VirtMachineState *vms = VIRT_MACHINE(qdev_get_machine());
	struct truth *truth;
	CPUState *cs;

	/* With -icount one thread runs all CPUs, so nothing here needs a lock. */
	if (!icount_enabled() || MACHINE(vms)->smp.cpus > FUNNEL_PORTS) {
		error_setg(errp, "needs -icount, and at most %d CPUs", FUNNEL_PORTS);
		return;
	}
	if (vms->virt)
		add_trbe_machine(vms);
	else
		add_etr_machine(vms);

	if (!board->truth)
		return;
	truth = truth_new(board->truth, vms->virt ? 2 : 1);
	CPU_FOREACH(cs) {
		struct trace_cpu *tc = ARM_CPU(cs)->env.trace_cpu;

		tc->truth = truth_add_cpu(truth, tc);
	}
}

static void class_init(ObjectClass *class, void *data)
{
	static Property properties[] = {
		DEFINE_PROP_STRING("truth", struct trace_board, truth),
		DEFINE_PROP_END_OF_LIST(),
	};

	DEVICE_CLASS(class)->realize = realize;
	device_class_set_props(DEVICE_CLASS(class), properties);
}

static const TypeInfo types[] = {
	{
		.name = "trace-board",
		.parent = TYPE_DEVICE,
		.instance_size = sizeof(struct trace_board),
		.class_init = class_init,
	},
};

DEFINE_TYPES(types)
