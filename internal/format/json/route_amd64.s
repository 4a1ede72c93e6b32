//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define BYTES SI
#define STOPS DI
#define ENDS  R14 // the bitmap of bytes that are not digits
#define POS   R8  // where the gap starts
#define END   R9  // how far the gap and its scalar have been read
#define GAP   R10
#define ROW   R11
#define TOKEN R12 // the offset of the row's token in any field
#define LINE  R13 // where the line starts

// BITS_FROM_END is buffer.bitsFrom, at END.
#define BITS_FROM_END(bitmap, into) \
	MOVQ  END, AX \
	SHRQ  $3, AX  \
	MOVL  END, CX \
	ANDL  $7, CX  \
	SHRXQ CX, (bitmap)(AX*1), into

// func followRoutes(first *gap, data []byte, stops, nonDigits buffer, records []vector.Span, start, row int) (nextStart, nextRow int)
TEXT ·followRoutes(SB), NOSPLIT, $0-104
	MOVQ data_base+8(FP), BYTES
	MOVQ stops_base+32(FP), STOPS
	MOVQ nonDigits_base+40(FP), ENDS
	MOVQ start+72(FP), LINE
	MOVQ row+80(FP), ROW

line:
	CMPQ   LINE, data_len+16(FP)
	JGE    leave
	CMPQ   ROW, records_len+56(FP)
	JGE    leave
	IMUL3Q $token__size, ROW, TOKEN
	MOVQ   LINE, POS
	MOVQ   first+0(FP), GAP
	TESTQ  GAP, GAP
	JZ     leave
	PCALIGN $64

compare:
	// Two words cover most gaps, and tell of a wrong guess sooner than a vector would.
	MOVQ  (BYTES)(POS*1), AX
	XORQ  gap_text(GAP), AX
	TESTQ AX, gap_masks(GAP)
	JNZ   other
	MOVQ  8(BYTES)(POS*1), AX
	XORQ  (gap_text+8)(GAP), AX
	TESTQ AX, (gap_masks+8)(GAP)
	JNZ   other
	MOVQ  gap_length(GAP), END
	CMPQ  END, $const_headSize
	JGT   longGap

scalar:
	LEAQ 1(END), DX
	ADDQ POS, END
	CMPQ gap_ending(GAP), $0
	JNE  borders
	CMPB (BYTES)(END*1), $'"'
	JNE  unquoted
	LEAQ (POS)(DX*1), END

string:
	BITS_FROM_END(STOPS, AX)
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
	MOVQ records_base+48(FP), AX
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
	XORL   DX, DX
	CMPL   CX, $'-'
	SETEQ  DX
	BITS_FROM_END(ENDS, BX)
	XORL   DX, BX
	TZCNTL BX, AX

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
	// The commonest is taken without waiting for the table to give its length.
	CMPL (BYTES)(END*1), $const_nullWord
	JNE  boolean
	ADDQ $4, END
	JMP  borders

boolean:
	// If there is no value here the gap goes on, as another one may.
	ANDL   $0x18, CX
	LEAQ   ·literals(SB), BX
	IMUL3L $(literal__size/8), CX, CX
	MOVQ   (BYTES)(END*1), AX
	ANDQ   literal_mask(BX)(CX*1), AX
	ADDQ   literal_length(BX)(CX*1), END
	CMPQ   AX, literal_word(BX)(CX*1)
	JEQ    borders

other:
	MOVQ  gap_other(GAP), GAP
	TESTQ GAP, GAP
	JNZ   compare

leave:
	MOVQ LINE, nextStart+88(FP)
	MOVQ ROW, nextRow+96(FP)
	RET

longGap:
	MOVL $const_headSize, CX

moreGap:
	// CX bytes have matched, and none was a newline, so the loads stay in bounds.
	LEAQ      (POS)(CX*1), DX
	VMOVDQU   (BYTES)(DX*1), X0
	VPCMPEQB  gap_text(GAP)(CX*1), X0, X0
	VPMOVMSKB X0, AX
	NOTL      AX
	TZCNTL    AX, AX
	ADDQ      AX, CX
	CMPQ      CX, END
	JGE       scalar
	CMPL      AX, $16
	JEQ       moreGap
	JMP       other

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
