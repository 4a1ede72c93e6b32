//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define BYTES  SI
#define AT     DI
#define LAST   R8 // where the last whole block may start
#define INSIDE R9 // all ones if the block starts in a string

#define SPLAT(char, x, y) \
	MOVL         $char, AX \
	VMOVD        AX, x     \
	VPBROADCASTB x, y

#define SPREAD(bits) \
	MOVL AX, CX    \
	SHLL $bits, CX \
	XORL CX, AX

// func passPlain(data []byte) (length int, inString bool)
TEXT ·passPlain(SB), NOSPLIT, $0-33
	MOVQ data_base+0(FP), BYTES
	MOVQ data_len+8(FP), LAST
	SUBQ $const_plainBlock, LAST
	SPLAT(0x22, X8, Y8)   // "
	SPLAT(0x5c, X9, Y9)   // backslash
	SPLAT(0x0a, X10, Y10) // line end
	SPLAT(0x20, X11, Y11) // what turns [ and ] into { and }
	SPLAT(0x7b, X12, Y12) // {
	SPLAT(0x7d, X13, Y13) // }
	XORL AT, AT
	XORL INSIDE, INSIDE

block:
	VMOVDQU (BYTES)(AT*1), Y0

	// Each quote flips its own bit of AX, and all that are higher.
	VPCMPEQB  Y0, Y8, Y1
	VPMOVMSKB Y1, AX
	SPREAD(1)
	SPREAD(2)
	SPREAD(4)
	SPREAD(8)
	SPREAD(16)
	XORL      INSIDE, AX

	VPOR      Y0, Y11, Y1
	VPCMPEQB  Y1, Y12, Y2
	VPCMPEQB  Y1, Y13, Y1
	VPOR      Y1, Y2, Y1
	VPMOVMSKB Y1, BX
	ANDNL     BX, AX, BX
	VPCMPEQB  Y0, Y10, Y1
	VPMOVMSKB Y1, CX
	ANDL      AX, CX
	VPCMPEQB  Y0, Y9, Y1
	VPMOVMSKB Y1, DX
	ORL       CX, BX
	ORL       DX, BX
	JNZ       stop

	MOVL AX, INSIDE
	SARL $31, INSIDE
	ADDQ $const_plainBlock, AT
	CMPQ AT, LAST
	JLE  block
	JMP  done

stop:
	TZCNTL BX, CX
	ADDQ   CX, AT
	SHRL   CX, AX
	MOVL   AX, INSIDE

done:
	ANDL $1, INSIDE
	MOVQ AT, length+24(FP)
	MOVB INSIDE, inString+32(FP)
	VZEROUPPER
	RET
