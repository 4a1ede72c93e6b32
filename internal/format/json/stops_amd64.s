//go:build !purego

#include "textflag.h"

#define SPLAT(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// MARK stores the bits of the 32 bytes at from. A quote or a control character
// is a byte that is at most 0x20 once its bit 1 is flipped.
#define MARK(from, stops, foreign) \
	VMOVDQU   from, Y0    \
	VPMOVMSKB Y0, AX      \
	MOVL      AX, foreign \
	VPXOR     Y0, Y3, Y1  \
	VPMAXUB   Y1, Y4, Y1  \
	VPCMPEQB  Y1, Y4, Y1  \
	VPCMPEQB  Y0, Y5, Y0  \
	VPOR      Y0, Y1, Y0  \
	VPMOVMSKB Y0, AX      \
	MOVL      AX, stops

// func markAVX2(stops, foreign, data []byte)
TEXT ·markAVX2(SB), NOSPLIT, $0-72
	MOVQ stops_base+0(FP), DI
	MOVQ foreign_base+24(FP), DX
	MOVQ data_base+48(FP), SI
	MOVQ data_len+56(FP), CX
	SHRQ $6, CX
	JZ   done
	SPLAT(0x02, X3, Y3)
	SPLAT(0x20, X4, Y4)
	SPLAT(0x5c, X5, Y5)

block:
	MARK(0(SI), 0(DI), 0(DX))
	MARK(32(SI), 4(DI), 4(DX))
	ADDQ $64, SI
	ADDQ $8, DI
	ADDQ $8, DX
	DECQ CX
	JNZ  block
	VZEROUPPER

done:
	RET
