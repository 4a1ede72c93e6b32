//go:build !purego

#include "textflag.h"

#define SPLAT(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// MARK stores the bits of the 32 bytes at from. A quote or a control character
// is a byte that is at most 0x20 once its bit 1 is flipped.
#define MARK(from, to) \
	VMOVDQU   from, Y0   \
	VPXOR     Y0, Y3, Y1 \
	VPMAXUB   Y1, Y4, Y1 \
	VPCMPEQB  Y1, Y4, Y1 \
	VPCMPEQB  Y0, Y5, Y0 \
	VPOR      Y0, Y1, Y0 \
	VPMOVMSKB Y0, AX     \
	MOVL      AX, to

// func markStopsAVX2(bitmap, data []byte)
TEXT ·markStopsAVX2(SB), NOSPLIT, $0-48
	MOVQ bitmap_base+0(FP), DI
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), CX
	SHRQ $6, CX
	JZ   done
	SPLAT(0x02, X3, Y3)
	SPLAT(0x20, X4, Y4)
	SPLAT(0x5c, X5, Y5)

block:
	MARK(0(SI), 0(DI))
	MARK(32(SI), 4(DI))
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  block
	VZEROUPPER

done:
	RET
