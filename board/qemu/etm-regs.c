// SPDX-License-Identifier: GPL-2.0
/* The registers of a trace unit: system registers for an ETE, and memory for an ETM. */
#include "etm.h"
#include "exec/address-spaces.h"

#define STATR_IDLE_AND_STABLE	3

static const u32 etm_ids[] = {
	0x28000ea1,	/* 64-bit timestamps, return stack, cycle counts, branch broadcast */
	0x4100f422,	/* ETMv4.2 */
	0x20001088,	/* 64-bit addresses; 32-bit context IDs and VMIDs */
	0x00700004,	/* non-secure EL0 to EL2; a cycle count threshold from 4 */
	7 << 16 | ETM_NR_COMPARATORS / 2,	/* with eight pairs of resource selectors */
	ETM_NR_COUNTERS << 28 | 7 << 16,	/* with trace IDs of seven bits */
};

void coresight_identify(u64 *regs, u32 part, u32 devtype)
{
	for (int i = 0; i < 4; i++) {
		regs[CS_PIDR0 + i] = extract32(0x000bb000 | part, 8 * i, 8);
		regs[CS_CIDR0 + i] = extract32(0xb105900d, 8 * i, 8);
	}
	regs[CS_DEVTYPE] = devtype;
	regs[CS_CLAIMSET] = 0xf;
	regs[CS_AUTHSTATUS] = 0xcf;
}

/* The claim tags are read from CS_CLAIMCLR. */
void coresight_write(u64 *regs, unsigned int number, u64 value)
{
	if (number == CS_CLAIMSET)
		regs[CS_CLAIMCLR] |= value & regs[CS_CLAIMSET];
	else if (number == CS_CLAIMCLR)
		regs[CS_CLAIMCLR] &= ~value;
	else if (number < CS_CLAIMSET)
		regs[number] = value;
}

void coresight_map(hwaddr base, const MemoryRegionOps *ops, void *device)
{
	MemoryRegion *region = g_new0(MemoryRegion, 1);

	memory_region_init_io(region, NULL, ops, device, "coresight", 4 * CS_NR_REGS);
	memory_region_add_subregion(get_system_memory(), base, region);
}

bool etm_in_use(const struct etm *etm)
{
	return etm->regs[CS_CLAIMCLR];
}

static u64 read_reg(void *object, unsigned int number)
{
	struct etm *etm = object;

	if (number == TRCSTATR)
		return etm->regs[TRCPRGCTLR] & 1 ? 0 : STATR_IDLE_AND_STABLE;
	return etm->regs[number];
}

static void update_levels(struct etm *etm)
{
	etm->levels = etm_allowed_levels(etm);
	etm_enter(etm, arm_current_el(&etm->tc->cpu->env));
	if (!etm->levels)
		etm_flush(etm);
}

static void write_reg(void *object, unsigned int number, u64 value)
{
	struct etm *etm = object;
	bool starts = number == TRCPRGCTLR && (value & ~etm->regs[TRCPRGCTLR] & 1);

	coresight_write(etm->regs, number, value);
	if (starts)
		etm_start(etm);
	update_levels(etm);
}

static u64 read_trfcr(void *object, unsigned int for_guest)
{
	return for_guest ? 0 : ((struct etm *)object)->trfcr;
}

static void write_trfcr(void *object, unsigned int for_guest, u64 value)
{
	struct etm *etm = object;

	if (for_guest)
		return;
	etm->trfcr = value;
	update_levels(etm);
}

static void add_sysregs(struct etm *etm)
{
	struct trace_sysreg trfcr = { etm, false, read_trfcr, write_trfcr };

	for (unsigned int n = 0; n < CS_NR_REGS; n++)
		trace_cpu_add_sysreg(etm->tc, SYSREG(2, 1, n >> 7, n & 15, n >> 4 & 7),
				     (struct trace_sysreg) { etm, n, read_reg, write_reg });

	/* For a kernel at EL2, TRFCR_EL1 names TRFCR_EL2, and TRFCR_EL12 is a guest's. */
	trace_cpu_add_sysreg(etm->tc, SYSREG(3, 0, 1, 2, 1), trfcr);
	trace_cpu_add_sysreg(etm->tc, SYSREG(3, 4, 1, 2, 1), trfcr);
	trfcr.number = true;
	trace_cpu_add_sysreg(etm->tc, SYSREG(3, 5, 1, 2, 1), trfcr);
}

static uint64_t read_memory(void *etm, hwaddr offset, unsigned int size)
{
	return read_reg(etm, offset / 4);
}

static void write_memory(void *object, hwaddr offset, uint64_t value, unsigned int size)
{
	struct etm *etm = object;

	trace_cpu_settle(etm->tc);
	write_reg(etm, offset / 4, value);
	trace_cpu_watch(etm->tc);
}

void etm_map(struct etm *etm, hwaddr base)
{
	static const MemoryRegionOps ops = {
		.read = read_memory,
		.write = write_memory,
		.endianness = DEVICE_LITTLE_ENDIAN,
		.valid = { .min_access_size = 4, .max_access_size = 8 },
		.impl = { .min_access_size = 4, .max_access_size = 8 },
	};

	coresight_map(base, &ops, etm);
}

struct etm *etm_new(struct trace_cpu *tc, bool ete)
{
	struct etm *etm = g_new0(struct etm, 1);

	etm->tc = tc;
	etm->ete = ete;
	coresight_identify(etm->regs, 0xd0c, 0x13);
	for (size_t i = 0; i < ARRAY_SIZE(etm_ids); i++)
		etm->regs[TRCIDR0 + i] = etm_ids[i];
	etm->regs[CS_DEVARCH] = ete ? 0x47705a13 : 0x47724a13;
	if (ete) {
		etm->regs[TRCIDR0 + 1] = 0x4100fff0;
		/* WFI and WFE get atoms, and the VMID is always CONTEXTIDR_EL2. */
		etm->regs[TRCIDR0 + 2] = 0xc0001088;
		add_sysregs(etm);
	}
	return etm;
}
