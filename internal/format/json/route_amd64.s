//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define BYTES SI
#define STOPS DI
#define POS   R8  // where the gap starts
#define END   R9  // how far the gap and its scalar have been read
#define GAP   R10
#define ROW   R11
#define TOKEN R12 // the offset of the row's token in any field
#define LINE  R13 // where the line starts

// MATCHED sets AX to how many of the 32 bytes at a and b are equal before one is not.
#define MATCHED(a, b) \
	VMOVDQU   a, Y0     \
	VPCMPEQB  b, Y0, Y0 \
	VPMOVMSKB Y0, AX    \
	NOTL      AX        \
	TZCNTL    AX, AX

// func followRoutes(first *gap, data []byte, stops buffer, records []vector.Span, start, row int) (nextStart, nextRow int)
TEXT ·followRoutes(SB), NOSPLIT, $0-96
	MOVQ data_base+8(FP), BYTES
	MOVQ stops_base+32(FP), STOPS
	MOVQ start+64(FP), LINE
	MOVQ row+72(FP), ROW

	// Adding Y1 moves the digits to the lowest signed bytes, of which Y2 is the last.
	MOVL         $(0x80-'0'), AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1
	MOVL         $(0x80+9), AX
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2

line:
	CMPQ   LINE, data_len+16(FP)
	JGE    leave
	CMPQ   ROW, records_len+48(FP)
	JGE    leave
	IMUL3Q $token__size, ROW, TOKEN
	MOVQ   LINE, POS
	MOVQ   first+0(FP), GAP
	TESTQ  GAP, GAP
	JZ     leave
	PCALIGN $64

compare:
	MATCHED((BYTES)(POS*1), gap_text(GAP))
	MOVQ gap_length(GAP), END
	CMPQ AX, END
	JLT  differs

scalar:
	LEAQ 1(END), DX
	ADDQ POS, END
	CMPQ gap_ending(GAP), $0
	JNE  borders
	CMPB (BYTES)(END*1), $'"'
	JNE  unquoted
	LEAQ (POS)(DX*1), END

string:
	// As buffer.nextStop.
	MOVQ   END, AX
	SHRQ   $3, AX
	MOVL   END, CX
	ANDL   $7, CX
	SHRXQ  CX, (STOPS)(AX*1), AX
	TZCNTQ AX, AX
	JCS    longString
	INCQ   END
	ADDQ   AX, END
	CMPB   -1(BYTES)(END*1), $'"'
	JNE    escape

borders:
	MOVQ  (gap_borders+8)(GAP), CX
	TESTQ CX, CX
	JZ    advance
	MOVQ  gap_borders(GAP), BX

border:
	// A side that is set already means a second key for the field.
	MOVQ border_field(BX), AX
	MOVL border_side(BX), DX
	ADDQ field_tokens(AX), DX
	CMPL (DX)(TOKEN*1), $0
	JNE  leave
	MOVL border_offset(BX), AX
	ADDL POS, AX
	MOVL AX, (DX)(TOKEN*1)
	ADDQ $border__size, BX
	DECQ CX
	JNZ  border

advance:
	MOVQ  END, POS
	MOVQ  GAP, BX
	MOVQ  gap_next(GAP), GAP
	TESTQ GAP, GAP
	JNZ   compare

	// Either the line has ended, or nothing is known to follow.
	SUBQ gap_ending(BX), END
	CMPQ END, POS
	JEQ  leave
	MOVQ records_base+40(FP), AX
	MOVL LINE, (AX)(ROW*8)
	MOVL END, 4(AX)(ROW*8)
	MOVQ POS, LINE
	INCQ ROW
	JMP  line

unquoted:
	MOVBLZX (BYTES)(END*1), CX
	LEAL    -'-'(CX), AX
	CMPL    AX, $('9'-'-')
	JHI     literal

	// BX gets a bit for each byte that is not a digit, apart from a sign, and DX
	// the length of the sign. No gap starts with a digit or an e, so a number that
	// is too long for this, or has an exponent, leaves the routes there.
	VPADDB    (BYTES)(END*1), Y1, Y0
	VPCMPGTB  Y2, Y0, Y0
	VPMOVMSKB Y0, BX
	XORL      DX, DX
	CMPL      CX, $'-'
	SETEQ     DX
	XORL      DX, BX
	TZCNTL    BX, AX

	// There must be a digit, and only one if it is 0.
	CMPL    AX, DX
	JEQ     leave
	ADDQ    END, DX
	MOVWLZX (BYTES)(DX*1), CX
	ANDL    $0xf0ff, CX
	CMPL    CX, $0x3030
	JEQ     leave
	LEAQ    (END)(AX*1), DX
	CMPB    (BYTES)(DX*1), $'.'
	JEQ     fraction
	MOVQ    DX, END
	JMP     borders

fraction:
	BLSRL  BX, BX
	TZCNTL BX, BX
	ADDQ   BX, END
	INCL   AX
	CMPL   BX, AX
	JGT    borders
	JMP    leave

literal:
	// Anything else means that the gap goes on, as another may.
	ANDL   $0x18, CX
	LEAQ   ·literals(SB), BX
	IMUL3L $(literal__size/8), CX, CX
	MOVQ   (BYTES)(END*1), AX
	ANDQ   literal_mask(BX)(CX*1), AX
	ADDQ   literal_length(BX)(CX*1), END
	CMPQ   AX, literal_word(BX)(CX*1)
	JEQ    borders
	JMP    other

differs:
	CMPL AX, $32
	JEQ  longGap

other:
	MOVQ  gap_other(GAP), GAP
	TESTQ GAP, GAP
	JNZ   compare

leave:
	VZEROUPPER
	MOVQ LINE, nextStart+80(FP)
	MOVQ ROW, nextRow+88(FP)
	RET

longGap:
	// AX bytes have matched, and none was a newline, so the loads stay in bounds.
	MOVQ AX, CX
	LEAQ (POS)(CX*1), DX
	MATCHED((BYTES)(DX*1), gap_text(GAP)(CX*1))
	MOVL AX, DX
	ADDQ CX, AX
	CMPQ AX, END
	JGE  scalar
	CMPL DX, $32
	JEQ  longGap
	JMP  other

longString:
	ADDQ $const_visibleBits, END
	JMP  string

escape:
	CMPB    -1(BYTES)(END*1), $'\\'
	JNE     leave
	MOVBLZX (BYTES)(END*1), AX
	INCQ    END
	LEAQ    ·unescaped(SB), BX
	CMPB    (BX)(AX*1), $0
	JNE     string
	CMPL    AX, $'u'
	JNE     leave

	// A byte that is not a hexadecimal digit has a negative value.
	LEAQ    ·hexValues(SB), BX
	MOVBLZX 0(BYTES)(END*1), AX
	MOVBLZX (BX)(AX*1), CX
	MOVBLZX 1(BYTES)(END*1), AX
	ORB     (BX)(AX*1), CX
	MOVBLZX 2(BYTES)(END*1), AX
	ORB     (BX)(AX*1), CX
	MOVBLZX 3(BYTES)(END*1), AX
	ORB     (BX)(AX*1), CX
	JMI     leave
	ADDQ    $4, END
	JMP     string
