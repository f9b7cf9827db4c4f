"""Known answers, worked out from the ISA manuals, for instructions and modifiers that the other programs do not reach.

A case is the assembly, its inputs and its result. The inputs are A, B and C in vector registers and P, Q and R in
scalar ones. The result is D or S, and starts as 0xaaaaaaaa. A doubled letter is the 64-bit pair.
"""

import re
import struct
from math import inf, nan

import pytest

from support.cards import cards

REGISTERS = {"A": ("v", 10), "B": ("v", 12), "C": ("v", 14), "D": ("v", 16)}
REGISTERS |= {"P": ("s", 20), "Q": ("s", 22), "R": ("s", 24), "S": ("s", 26)}
KEPT = 0xAAAA0000
SCC = "; s_cselect_b32 S, 1, 0"


def f(value):
    return int.from_bytes(struct.pack("<f", value), "little")


def h(low, high=0.0):
    return int.from_bytes(struct.pack("<ee", low, high), "little")


def d(value):
    return int.from_bytes(struct.pack("<d", value), "little")


def exec_after(mnemonic):
    """Runs it with EXEC = 0b1100 and the source 0b1010, and gives the low bits of the new EXEC."""
    return f"s_mov_b64 RR, exec; s_mov_b64 exec, 12; {mnemonic} QQ, 10; s_and_b32 S, exec_lo, 15; s_mov_b64 exec, RR"


SCALAR = [
    ("s_cmp_eq_u32 0, 0; s_cmov_b32 S, P", [5], 5),
    ("s_cmp_eq_u32 0, 1; s_cmov_b64 SS, PP", [5], 0xAAAAAAAAAAAAAAAA),
    ("s_cmp_eq_u32 0, 0; s_cmovk_i32 S, 0x8000", [], 0xFFFF8000),
    ("s_lshl1_add_u32 S, P, Q", [5, 1], 11),
    ("s_lshl2_add_u32 S, P, Q" + SCC, [1 << 30, 0], 1),
    ("s_lshl4_add_u32 S, P, Q", [5, 1], 81),
    ("s_absdiff_i32 S, P, Q", [2, 5], 3),
    ("s_absdiff_i32 S, P, Q", [0x80000000, 1], 0x7FFFFFFF),
    ("s_add_i32 S, P, Q" + SCC, [0x7FFFFFFF, 1], 1),
    ("s_nor_b32 S, P, Q", [12, 10], ~14),
    ("s_nor_b64 SS, PP, QQ", [12, 10], ~14),
    ("s_xnor_b32 S, P, Q", [12, 10], ~6),
    ("s_xnor_b64 SS, PP, QQ", [12, 10], ~6),
    (exec_after("s_andn1_saveexec_b64"), [], 0b0100),
    (exec_after("s_orn1_saveexec_b64"), [], 0b1101),
    (exec_after("s_orn2_saveexec_b64"), [], 0b1011),
    (exec_after("s_nand_saveexec_b64"), [], 0b0111),
    (exec_after("s_nor_saveexec_b64"), [], 0b0001),
    (exec_after("s_xnor_saveexec_b64"), [], 0b1001),
    ("s_bfm_b64 SS, P, Q", [8, 28], 0xFF0000000),
    ("s_bfe_u64 SS, PP, 0x8001c", [0xF90000000], 0xF9),
    ("s_bfe_i64 SS, PP, 0x8001c", [0xF90000000], -7),
    ("s_pack_ll_b32_b16 S, P, Q", [0x11112222, 0x33334444], 0x44442222),
    ("s_pack_lh_b32_b16 S, P, Q", [0x11112222, 0x33334444], 0x33332222),
    ("s_pack_hh_b32_b16 S, P, Q", [0x11112222, 0x33334444], 0x33331111),
    ("s_bcnt0_i32_b32 S, P", [7], 29),
    ("s_bcnt0_i32_b64 S, PP", [7], 61),
    ("s_ff0_i32_b32 S, P", [7], 3),
    ("s_ff0_i32_b64 S, PP", [-1], -1),
    ("s_flbit_i32 S, P", [0xFFFF3333], 16),
    ("s_flbit_i32_i64 S, PP", [1], 63),
    ("s_bitset0_b32 S, 1", [], 0xAAAAAAA8),
    ("s_bitset1_b32 S, 0", [], 0xAAAAAAAB),
    ("s_bitset1_b64 SS, 32", [], 0xAAAAAAABAAAAAAAA),
    ("s_cmpk_lg_i32 P, 0xffff" + SCC, [-1], 0),
    ("s_cmpk_le_i32 P, 0xffff" + SCC, [0], 0),
    ("s_cmpk_ge_i32 P, 0xffff" + SCC, [-1], 1),
    ("s_cmpk_eq_u32 P, 0xffff" + SCC, [0xFFFF], 1),
    ("s_cmpk_lg_u32 P, 0xffff" + SCC, [-1], 1),
    ("s_cmpk_le_u32 P, 0xffff" + SCC, [0x10000], 0),
    ("s_cmpk_gt_u32 P, 0xffff" + SCC, [0x10000], 1),
    ("s_cmpk_ge_u32 P, 0xffff" + SCC, [0xFFFF], 1),
    ("s_bitcmp0_b32 P, 33" + SCC, [2], 0),
    ("s_bitcmp0_b64 PP, 33" + SCC, [2], 1),
    ("s_bitcmp1_b64 PP, 33" + SCC, [1 << 33], 1),
    ("s_mov_b64 SS, 0x80000000", [], 0x80000000),
    ("s_mov_b64 SS, -4.0", [], d(-4)),
    ("s_mov_b64 vcc, 0; s_mov_b32 S, 1; s_cbranch_vccz 1; s_mov_b32 S, 2", [], 1),
    ("s_call_b64 PP, 2; s_mov_b32 S, R; s_branch 2; s_mov_b32 R, 9; s_setpc_b64 PP", [], 9),
    ("s_mov_b32 m0, 2; s_movrels_b32 S, P", [1, 2], 2),
    ("s_mov_b32 m0, 2; s_movreld_b64 RR, PP; s_mov_b64 SS, SS", [7 << 40], 7 << 40),
    ("s_getreg_b32 S, hwreg(HW_REG_MODE, 4, 6)", [], 0x3F),
]

INTEGER = [
    ("v_subrev_co_u32 D, vcc, A, B; v_addc_co_u32 D, vcc, D, D, vcc", [5, 3], -3),
    ("v_mul_hi_u32_u24 D, A, B", [0xFF800000, 0x800000], 0x4000),
    ("v_mad_i32_i24 D, A, B, C", [0xFFFFFE, 3, 1], -5),
    ("v_mad_u32_u16 D, A, B, C op_sel:[1,0,0,0]", [0xFFFF0001, 2, 1], 0x1FFFF),
    ("v_mad_i32_i16 D, A, B, C", [0xFFFF, 2, 1], -1),
    ("v_mad_u16 D, A, B, C", [0x8001, 2, 1], KEPT | 3),
    ("v_mad_u16 D, A, B, C clamp", [0x8001, 2, 1], KEPT | 0xFFFF),
    ("v_mad_i16 D, A, B, C op_sel:[0,0,0,1] clamp", [0x8001, 2, 1], 0x8000AAAA),
    ("v_subrev_u16 D, A, B", [5, 3], 0xFFFE),
    ("v_min3_i32 D, A, B, C", [1, 2, -1], -1),
    ("v_min3_u32 D, A, B, C", [2, 1, -1], 1),
    ("v_min3_i16 D, A, B, C", [1, 2, -1], KEPT | 0xFFFF),
    ("v_min3_u16 D, A, B, C", [2, 1, -1], KEPT | 1),
    ("v_alignbyte_b32 D, A, B, C", [0x11223344, 0x55667788, 1], 0x44556677),
    ("v_perm_b32 D, A, B, C", [0x80000000, 0x55, 0x0D0C0B00], 0xFF00FF55),
    ("v_sat_pk_u8_i16 D, A", [0x0100FFFF], 0xFF00),
    ("v_sad_u8 D, A, B, C", [0x010000FF, 0x03000001, 1], 257),
    ("v_sad_hi_u8 D, A, B, C", [0x010000FF, 0x03000001, 1], 0x1000001),
    ("v_sad_u16 D, A, B, C", [0x00010100, 0x00030001, 1], 258),
    ("v_sad_u32 D, A, B, C", [3, 10, 1], 8),
    ("v_dot2_i32_i16 D, A, B, C", [0xFFFF0002, 0x00050003, 10], 11),
    ("v_dot2c_i32_i16 D, A, B", [0xFFFF0002, 0x00050003], 0xAAAAAAAB),
    ("v_dot2_u32_u16 D, A, B, C clamp", [-1, -1, 0], -1),
    ("v_dot4_i32_i8 D, A, B, C", [0xFF010203, 0x04010101, 10], 12),
    ("v_dot8c_i32_i4 D, A, B", [0xF0000002, 0x30000002], 0xAAAAAAAB),
    ("v_dot8_u32_u4 D, A, B, C", [0xF0000002, 0x30000002, 1], 50),
    ("v_swap_b32 D, A", [4], 4),
    # In a run of vector instructions a mask is read as a number, and a register is read again once it is a mask.
    ("v_cmp_lt_u32 vcc, A, B; v_mov_b32 C, A; v_mov_b32 C, B; v_mov_b32 D, vcc_hi; v_not_b32 D, D", [1, 2], 0),
    ("v_mov_b32 C, P; v_cmp_eq_u32 PP, A, B; v_not_b32 C, C; v_not_b32 C, C; v_add_u32 D, P, C", [7, 7], 6),
    ("v_add_co_u32 C, vcc, A, B; v_addc_co_u32 C, vcc, A, C, vcc; v_addc_co_u32 D, vcc, 0, C, vcc", [-1, 1], 1),
    ("v_add_u32_sdwa D, sext(A), B dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_2", [0xFE0000, 1], 0xFFFFFF00),
    ("v_add_u32_sdwa D, A, P dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src1_sel:WORD_1", [0x30001], 0xAA04AAAA),
    ("s_mov_b64 RR, exec; v_cmpx_gt_u32 vcc, A, B; s_mov_b32 S, exec_lo; s_mov_b64 exec, RR", [1, 2], 0),
    ("v_pk_add_u16 A, A, A op_sel:[1,0] op_sel_hi:[0,0]; v_mov_b32 D, A", [0x00050003], 0x00060008),
    ("v_pk_mov_b32 DD, AA, BB op_sel:[1,0]", [1 << 32 | 2, 3 << 32 | 4], 4 << 32 | 1),
    ("s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32 D, A; s_set_gpr_idx_off", [1, 2], 2),
]

FLOAT = [
    ("v_subrev_f32 D, A, B", [f(1), f(3)], f(2)),
    ("v_mul_legacy_f32 D, A, B", [f(0), f(inf)], f(0)),
    ("v_min_f32 D, A, B", [f(0), f(-0.0)], f(-0.0)),
    ("v_max_f32 D, A, B", [f(1), 0x7F800001], 0x7FC00001),
    ("v_min3_f32 D, A, B, C", [f(2), f(nan), f(1)], f(1)),
    ("v_med3_f32 D, A, B, C", [f(3), f(1), f(2)], f(2)),
    ("v_med3_f32 D, A, B, C", [f(3), f(nan), f(2)], f(2)),
    ("v_fract_f32 D, A", [f(-1e-20)], 0x3F7FFFFF),
    ("v_rsq_f32 D, A", [f(4)], f(0.5)),
    ("v_rcp_f32 D, A", [1 << 22], f(inf)),
    ("v_sqrt_f64 DD, AA", [d(9)], d(3)),
    ("v_add_f32 D, A, B clamp", [f(nan), 0], 0),
    ("v_add_f64 DD, AA, -|BB| clamp", [d(0.75), d(-0.5)], d(0.25)),
    ("v_mul_f32 D, A, B mul:2", [f(1), f(3)], f(3)),
    ("v_mov_b32 D, 0.15915494", [], 0x3E22F983),
    ("v_rcp_f64 DD, 0x40200000", [], d(0.125)),
    ("v_subrev_f16 D, A, B", [h(1), h(3)], h(2)),
    ("v_fma_f16 D, A, B, C op_sel:[1,0,0,1]", [h(9, 2), h(3), h(1)], h(0, 7) | 0xAAAA),
    ("v_fma_legacy_f16 D, A, B, C", [h(2), h(3), h(1)], h(7)),
    ("v_mad_f16 D, A, B, C", [1, h(1024), h(0)], KEPT),
    ("v_mad_legacy_f16 D, A, B, C", [h(2), h(3), h(1)], h(7)),
    ("v_mov_b32 D, C; v_mac_f16 D, A, B", [h(2), h(3), h(1)], h(7)),
    ("v_mov_b32 D, C; v_pk_fmac_f16 D, A, B", [h(2, 4), h(3, 5), h(1, 2)], h(7, 22)),
    ("v_pk_add_f16 D, A, 1.0 op_sel_hi:[1,0] neg_hi:[1,0] clamp", [h(2, 0.25)], h(1, 0.75)),
    ("v_fma_mix_f32 D, -A, |B|, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,1]", [h(9, 2), f(-3)], f(-5)),
    ("v_fma_mixlo_f16 D, A, B, C op_sel_hi:[0,1,0]", [f(2), h(3), f(1)], KEPT | h(7)),
    ("v_fma_mixhi_f16 D, A, B, C", [f(2), f(3), f(1)], h(0, 7) | 0xAAAA),
    ("v_min3_f16 D, A, B, C", [h(2), h(3), h(1)], KEPT | h(1)),
    ("v_med3_f16 D, A, B, C", [h(2), h(3), h(1)], KEPT | h(2)),
    ("v_fract_f16 D, A", [h(-1.25)], h(0.75)),
    ("v_ldexp_f16 D, A, B", [h(3), -24], 3),
    ("v_frexp_mant_f16 D, A", [3], h(0.75)),
    ("v_frexp_exp_i16_f16 D, A", [3], -22 & 0xFFFF),
    ("v_rcp_f16 D, A", [h(4)], h(0.25)),
    ("v_rsq_f16 D, A", [h(4)], h(0.5)),
    ("v_exp_f16 D, A", [h(3)], h(8)),
    ("v_log_f16 D, A", [h(8)], h(3)),
    ("v_sin_f16 D, A", [h(0.75)], h(-1)),
    ("v_cos_f16 D, A", [h(0.5)], h(-1)),
    ("v_div_fixup_legacy_f16 D, A, B, C", [h(5), h(0), h(-1)], h(-inf)),
    ("v_dot2_f32_f16 D, A, B, C", [h(2, 4), h(3, 5), f(1)], f(27)),
    ("v_mov_b32 D, C; v_dot2c_f32_f16 D, A, B", [h(2, 4), h(3, 5), f(1)], f(27)),
    ("v_cvt_i32_f32 D, A", [f(3e9)], 0x7FFFFFFF),
    ("v_cvt_i32_f32 D, A", [f(nan)], 0),
    ("v_cvt_u32_f64 D, AA", [d(-5)], 0),
    ("v_cvt_f32_ubyte2 D, A", [0x11FF2233], f(255)),
    ("v_cvt_off_f32_i4 D, A", [9], f(-0.4375)),
    ("v_cvt_i16_f16 D, A", [h(-40000)], 0x8000),
    ("v_cvt_u16_f16 D, A", [h(2.75)], 2),
    ("v_cvt_flr_i32_f32 D, A", [f(-1.25)], -2),
    ("v_cvt_rpi_i32_f32 D, A", [f(-1.5)], -1),
    ("v_cvt_pkrtz_f16_f32 D, A, B", [f(1e6), f(-2051.5)], h(65504, -2050)),
    ("v_cvt_pk_i16_i32 D, A, B", [40000, -2], 0xFFFE7FFF),
    ("v_cvt_pk_u16_u32 D, A, B", [70000, 2], 0x0002FFFF),
    ("v_cvt_pknorm_i16_f32 D, A, B", [f(-2), f(0.25)], 0x20008001),
    ("v_cvt_pknorm_u16_f32 D, A, B", [f(-2), f(1)], 0xFFFF0000),
]

GFX950 = [
    ("v_cvt_f32_bf16 D, A", [0x1234C040], f(-3)),
    ("v_minimum3_f32 D, A, B, C", [f(2), f(nan), f(1)], f(nan)),
    ("v_maximum3_f32 D, A, B, C", [f(-0.0), f(0), f(-1)], f(0)),
    ("v_pk_minimum3_f16 D, A, B, C", [h(1, 6), h(2, 5), h(3, 4)], h(1, 4)),
    ("v_pk_maximum3_f16 D, A, B, C", [h(1, 6), h(2, 5), h(3, 4)], h(3, 6)),
    ("v_dot2_f32_bf16 D, A, B, C", [0x40804000, 0x40A04040, f(1)], f(27)),
    ("v_mov_b32 D, C; v_dot2c_f32_bf16 D, A, B", [0x40804000, 0x40A04040, f(1)], f(27)),
    ("v_bitop3_b32 D, A, B, C bitop3:0x6c", [0xF0, 0xCC, 0xAA], 0x6C),
    ("v_ashr_pk_i8_i32 D, A, B, C", [-1024, 20, 2], KEPT | 0x0580),
    ("v_ashr_pk_u8_i32 D, A, B, C", [-1024, 2000, 2], KEPT | 0xFF00),
    ("v_permlane16_swap_b32 A, B; v_readlane_b32 S, A, 48", [1, 2], 2),
    ("v_permlane32_swap_b32 A, B; v_readlane_b32 S, B, 16", [1, 2], 1),
]

GFX11 = [
    ("s_mov_b32 R, exec_lo; s_mov_b32 exec_lo, 12; s_and_not0_wrexec_b32 S, 10; s_mov_b32 exec_lo, R", [], 0b0100),
    ("s_mov_b32 R, exec_lo; s_mov_b32 exec_lo, 12; s_or_not1_saveexec_b32 S, 10; s_mov_b32 exec_lo, R", [], 12),
    # VCC's high half is a register like any other, and EXEC's has no lanes.
    ("s_mov_b32 vcc_hi, 5; v_cmp_lt_u32 vcc_lo, A, A; s_mov_b32 S, vcc_hi; s_cbranch_vccz 1; s_mov_b32 S, 2", [], 5),
    ("s_mov_b64 exec, -1; v_cmp_eq_u32 S, A, A", [], -1),
    ("s_mov_b32 null, 5; s_add_u32 S, null, 1", [], 1),
    ("s_pack_hl_b32_b16 S, P, Q", [0x11112222, 0x33334444], 0x44441111),
    ("s_round_mode 3; v_mul_f32 D, 0.5, A; s_round_mode 0", [7], 3),
    ("s_denorm_mode 12; v_mul_f32 D, 0.5, A; s_denorm_mode 15", [6], 0),
    ("s_mov_b32 m0, 2; v_movrels_b32 D, A", [1, 2], 2),
    ("s_mov_b32 m0, 2; v_movreld_b32 C, P; v_mov_b32 D, D", [9], 9),
    # Each half of a pair reads what the other writes.
    ("v_mov_b32 v17, B; v_dual_mov_b32 D, v17 :: v_dual_mov_b32 v17, D; v_sub_nc_u32 D, v17, D", [1, 2], 0xAAAAAAA8),
    ("v_dual_mov_b32 D, A :: v_dual_mov_b32 v17, D; v_mov_b32 D, v17", [1], 0xAAAAAAAA),
    # v_mul_lo_u32 D, A, B as later LLVMs encode it, with the constant 0 for its unused source.
    ("v_mov_b32 D, 0; .long 0xd72c0010, 0x0202190a", [3, 5], 15),
    ("v_xor3_b32 D, A, B, C", [1, 3, 6], 4),
    ("v_maxmin_i32 D, A, B, C", [-1, 5, 3], 3),
    ("v_minmax_u32 D, A, B, C", [-1, 5, 3], 5),
    ("v_lerp_u8 D, A, B, C", [0xFF01FF, 0xFF0200, 0x100], 0xFF027F),
    ("v_msad_u8 D, A, B, C", [0x0905, 0x0007, 1], 3),
    ("v_dot4_i32_iu8 D, A, B, C neg_lo:[1,0,0]", [0xFF, 0xFF, 0], -255),
    ("v_dot8_i32_iu4 D, A, B, C neg_lo:[0,1,0] clamp", [0xF, 0xF, 0x80000000], 0x80000000),
    ("v_minmax_f32 D, A, B, C", [f(1), f(2), f(nan)], f(1)),
    ("v_fma_dx9_zero_f32 D, A, B, C", [0, f(inf), f(2)], f(2)),
    ("v_cvt_pk_i16_f32 D, A, B", [f(-2.5), f(1e6)], 0x7FFFFFFE),
    ("v_mov_b32 D, C; v_pk_fmac_f16 D, A, B", [h(2, 4), h(3, 5), h(1, 2)], h(7, 22)),
    ("v_add_f16 D.l, A.h, B.l", [h(9, 2), h(3, 9)], KEPT | h(5)),
    ("v_add_f16 D.h, -A.l, B.h", [h(2, 9), h(9, 3)], h(0, 1) | 0xAAAA),
    ("v_mov_b32 D, C; v_fmac_f16 D.h, A.l, B.h", [h(2, 9), h(9, 3), h(8, 1)], h(8, 7)),
    ("v_cmp_eq_u16 S, A.h, B.l", [0x50001, 0x20005], -1),
    ("v_cndmask_b16 D.h, -A.l, B.l, P", [0, 7], 0x8000AAAA),
    ("v_swap_b16 D.l, A.h", [0x12345678], KEPT | 0x1234),
    ("v_dot2_f16_f16 D.h, A, B, C.l", [h(2, 4), h(3, 5), h(1)], h(0, 27) | 0xAAAA),
]

SCALAR_FLOAT = [
    ("s_sub_f32 S, P, Q", [f(1), f(3)], f(-2)),
    ("s_mov_b32 S, R; s_fmac_f32 S, P, Q", [f(2), f(3), f(1)], f(7)),
    ("s_fmamk_f32 S, P, 0x40400000, R", [f(2), 0, f(1)], f(7)),
    ("s_mul_f16 S, P, Q", [h(2, 9), h(3, 9)], h(6)),
    ("s_cvt_hi_f32_f16 S, P", [h(1, 3)], f(3)),
    ("s_cvt_i32_f32 S, P", [f(-3e9)], 0x80000000),
    ("s_cmp_nge_f32 P, Q" + SCC, [f(nan), f(1)], 1),
    ("s_cmp_lt_f16 P, Q" + SCC, [h(2), h(1)], 0),
]

GFX12 = [
    ("s_sub_nc_u64 SS, PP, QQ", [1 << 32, 1], 0xFFFFFFFF),
    ("s_mul_u64 SS, PP, QQ", [1 << 32 | 3, 5], 5 << 32 | 15),
    ("v_s_rcp_f32 S, -P", [f(4)], f(-0.25)),
    ("v_max_num_f32 D, A, B", [f(1), 0x7F800001], f(1)),
    ("v_minimum_f32 D, A, B", [f(1), f(nan)], f(nan)),
    ("v_med3_num_f32 D, A, B, C", [f(3), f(nan), f(2)], f(2)),
    ("v_cvt_f32_fp8 D, A byte_sel:2", [0x00400000], f(2)),
    ("v_cvt_pk_f32_bf8 DD, A.h", [0xC0440000], f(-2) << 32 | f(4)),
    ("v_cvt_pk_fp8_f32 D.h, A, B", [f(2), f(-1)], 0xB840AAAA),
    ("v_cvt_sr_fp8_f32 D, A, B byte_sel:1", [f(2), 0], 0xAAAA40AA),
]

# The bytes 0x40 and 0x44 are 2 and 3 in fp8, and 2 and 4 in bf8.
BYTE_DOTS = [
    (f"v_dot4_f32_{kinds} D, A, B, C", [0x44000040, 0x44400044, f(1)], f(total))
    for kinds, total in {"fp8_fp8": 16, "fp8_bf8": 21, "bf8_fp8": 19, "bf8_bf8": 25}.items()
]

GFX1250 = [
    ("v_add_nc_u64 DD, 0x123456789, AA", [1], 0x12345678A),
    ("v_add_f64 DD, lit64(0x1234), AA", [0], 0x1234),
    ("v_min_i64 DD, AA, BB", [-1, 1], -1),
    ("v_add_max_i32 D, A, B, C", [0x7FFFFFFF, 1, 5], 0x7FFFFFFF),
    ("v_pk_add_min_u16 D, A, B, C", [0xFFFF0001, 0x00010002, 0xFFFE0009], 0xFFFE0003),
    ("v_dual_mov_b32 v17, A :: v_dual_bitop2_b32 D, B, C bitop3:0x40", [0, 12, 10], 8),
    ("v_pk_fma_bf16 D, A, B, C", [0x40804000, 0x40A04040, 0x40003F80], 0x41B040E0),
    ("v_pk_add_bf16 D, A, 1.0 op_sel:[0,1]", [0x40804000], 0x40A04040),
    ("v_fma_mix_f32_bf16 D, A, B, C op_sel:[1,0,0] op_sel_hi:[1,0,0]", [0x40000000, f(3), f(1)], f(7)),
    ("v_rcp_bf16 D.l, A.h", [0x40800000], KEPT | 0x3E80),
    ("v_tanh_f32 D, A", [f(-inf)], f(-1)),
    ("v_cvt_f16_fp8 D.h, A byte_sel:1", [0x4000], h(0, 2) | 0xAAAA),
    ("s_mov_b32 S, 1; s_add_pc_i64 4; s_mov_b32 S, 2", [], 1),
    # v272 is written, and then read.
    ("s_set_vgpr_msb 64; v_mov_b32 D, A; s_set_vgpr_msb 1; v_add_nc_u32 D, D, D; s_set_vgpr_msb 0", [1], 0xAAAAAAAB),
]

COMMON = SCALAR + INTEGER + FLOAT
CASES = {"gfx90a": COMMON, "gfx942": COMMON, "gfx950": COMMON + GFX950}
CASES["gfx908"] = [case for case in COMMON if "v_pk_mov" not in case[0]]
CASES |= {"gfx1100": GFX11, "gfx1151": GFX11 + SCALAR_FLOAT, "gfx1201": GFX11 + SCALAR_FLOAT + GFX12}
CASES["gfx1250"] = [case for case in CASES["gfx1201"] if "v_dot2_f16" not in case[0]] + GFX1250
CASES["gfx1201"] += BYTE_DOTS
# Only with this does LLVM take a half of a register by name for every card that has them.
TRUE16 = ("-Xclang=-target-feature", "-Xclang=+real-true16")


def register(name):
    file, first = REGISTERS[name[0]]
    return f"{file}[{first}:{first + 1}]" if len(name) == 2 else f"{file}{first}"


def statement(number, assembly, inputs):
    text = re.sub(r"\b([ABCDPQRS])\1?\b", lambda match: register(match[0]), assembly).replace("; ", "\\n")
    values = [value % 2**64 for value in [*inputs, 0, 0, 0][:3]] + [0xAAAAAAAAAAAAAAAA]
    variables = ", ".join(f"{name} = {value}ul" for name, value in zip(REGISTERS, values * 2, strict=True))
    operands = ", ".join(f'"+{{{register(name * 2)}}}"({name})' for name in REGISTERS)
    result = "D" if re.search(r"\bDD?\b", assembly) else "S"
    return f'{{ u64 {variables}; asm volatile("{text}" : {operands} :: "vcc", "scc"); out[{number}] = {result}; }}'


@pytest.mark.parametrize("gfx", cards(["gfx950", "gfx1201"]))
def test_known_answers(emulate, tmp_path, gfx):
    cases = CASES[gfx]
    body = "\n".join(statement(number, assembly, inputs) for number, (assembly, inputs, _) in enumerate(cases))
    source = tmp_path / "known.hip"
    source.write_text(f"""#include "harness.h"
        __global__ void known(u64 *out) {{\n{body}\n}}
        int main() {{
            Shared<u64> results({len(cases)});
            known<<<1, 64>>>(results.data);
            (void)hipDeviceSynchronize();
            for (int i = 0; i < {len(cases)}; ++i) printf("%lx\\n", results[i]);
        }}""")
    for simd in ("", "sse2"):
        wrong = []
        lines = emulate(source, gfx=gfx, simd=simd, flags=("-O3", *TRUE16 * gfx.startswith("gfx12"))).stdout.split()
        for (assembly, _, expected), line in zip(cases, lines, strict=True):
            size = 2**64 if re.search(r"\b(DD|SS)\b", assembly) else 2**32
            if int(line, 16) % size != expected % size:
                wrong.append(f"{assembly}: {line}, not {expected % size:x}")
        assert wrong == []
