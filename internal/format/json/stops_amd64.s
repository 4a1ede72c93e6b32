//go:build !purego

#include "textflag.h"

#define SPLAT(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// MARK stores the bits of the 32 bytes at from. A quote or a control character is
// at most 0x20 once its bit 1 is flipped, so taking it from 0xa0 leaves the high
// bit set. A digit is at most 9 once the bits of '0' are flipped, so adding 0x76
// leaves the high bit clear.
#define MARK(from, stops, foreign, nonDigits) \
	VMOVDQU   from, Y0      \
	VPMOVMSKB Y0, AX        \
	MOVL      AX, foreign   \
	VPXOR     Y0, Y6, Y1    \
	VPADDUSB  Y1, Y7, Y1    \
	VPMOVMSKB Y1, AX        \
	MOVL      AX, nonDigits \
	VPXOR     Y0, Y3, Y1    \
	VPSUBUSB  Y1, Y4, Y1    \
	VPCMPEQB  Y0, Y5, Y0    \
	VPOR      Y0, Y1, Y0    \
	VPMOVMSKB Y0, AX        \
	MOVL      AX, stops

// func markAVX2(stops, foreign, nonDigits, data []byte)
TEXT ·markAVX2(SB), NOSPLIT, $0-96
	MOVQ stops_base+0(FP), DI
	MOVQ foreign_base+24(FP), DX
	MOVQ nonDigits_base+48(FP), BX
	MOVQ data_base+72(FP), SI
	MOVQ data_len+80(FP), CX
	SHRQ $6, CX
	JZ   done
	SPLAT(0x02, X3, Y3)
	SPLAT(0xa0, X4, Y4)
	SPLAT(0x5c, X5, Y5)
	SPLAT(0x30, X6, Y6)
	SPLAT(0x76, X7, Y7)

block:
	MARK(0(SI), 0(DI), 0(DX), 0(BX))
	MARK(32(SI), 4(DI), 4(DX), 4(BX))
	ADDQ $64, SI
	ADDQ $8, DI
	ADDQ $8, DX
	ADDQ $8, BX
	DECQ CX
	JNZ  block
	VZEROUPPER

done:
	RET
