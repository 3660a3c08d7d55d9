# SPDX-License-Identifier: GPL-2.0
arm_ss.add(files('board.c', 'encoder.c', 'etm.c', 'etm-filter.c', 'etm-regs.c', 'etr.c',
                 'spe.c', 'trace-cpu.c', 'trbe.c', 'truth.c'))
