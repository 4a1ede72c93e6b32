//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The scanner's rules for scalars are repeated here, but only to accept: whatever
// is in doubt goes to leave, and the scanner then decides.

#define BYTES SI
#define STOPS DI
#define ENDS  R14 // the bitmap of bytes that are not digits
#define POS   R8  // where the gap starts
#define END   R9  // how far the gap and its scalar have been read
#define START BX  // where the scalar starts
#define GAP   R10
#define ROW   R11
#define TOKEN R12 // the offset of the row's token in any field
#define LINE  R13 // where the line starts

// BITS_FROM is buffer.bitsFrom.
#define BITS_FROM(pos, bitmap, into) \
	MOVQ  pos, AX \
	SHRQ  $3, AX  \
	MOVL  pos, CX \
	ANDL  $7, CX  \
	SHRXQ CX, (bitmap)(AX*1), into

// NEXT_GAP goes on to the next gap, or falls through if this one has tokens to store.
#define NEXT_GAP \
	CMPB gap_wanted(GAP), $0 \
	JEQ  advance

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
	JMP    compare
	PCALIGN $64

advance:
	MOVQ END, POS
	MOVQ gap_next(GAP), GAP

compare:
	VMOVDQU (BYTES)(POS*1), Y0
	VPXOR   gap_text(GAP), Y0, Y0
	VPTEST  gap_mask(GAP), Y0
	JNZ     other

	// Each scalar waits for the end of the last, so END does not wait for START too.
	MOVQ gap_length(GAP), START
	LEAQ 1(START), END
	ADDQ POS, START
	ADDQ POS, END
	CMPB gap_usual(GAP), $0
	JEQ  unusual

scalar:
	CMPB (BYTES)(START*1), $'"'
	JNE  unquoted

string:
	BITS_FROM(END, STOPS, AX)
	TZCNTQ AX, AX
	JCS    longString
	INCQ   END
	ADDQ   AX, END
	CMPB   -1(BYTES)(END*1), $'"'
	JNE    escape
	NEXT_GAP

wanted:
	// A token that is set already means a second key for the field.
	MOVQ  gap_field(GAP), AX
	TESTQ AX, AX
	JZ    borders
	MOVQ  field_tokens(AX), AX
	CMPL  token_start(AX)(TOKEN*1), $0
	JNE   leave
	MOVL  START, token_start(AX)(TOKEN*1)
	MOVL  END, token_end(AX)(TOKEN*1)
	CMPQ  (gap_borders+8)(GAP), $0
	JEQ   advance

borders:
	MOVQ gap_borders(GAP), BX
	MOVQ (gap_borders+8)(GAP), CX

border:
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
	CMPQ gap_ending(GAP), $0
	JEQ  advance

record:
	MOVQ records_base+48(FP), AX
	MOVL LINE, (AX)(ROW*8)
	MOVQ END, LINE
	SUBQ gap_ending(GAP), END
	MOVL END, 4(AX)(ROW*8)
	INCQ ROW
	JMP  line

unquoted:
	MOVBLZX (BYTES)(START*1), CX
	LEAL    -'-'(CX), AX
	CMPL    AX, $('9'-'-')
	JHI     literal

	// DX gets the length of the sign, and END a bit for each other byte that is not
	// a digit. No gap starts with a digit or an e, so a number that is too long for
	// this, or has an exponent, leaves the routes there.
	XORL   DX, DX
	CMPL   CX, $'-'
	SETEQ  DX
	BITS_FROM(START, ENDS, END)
	XORL   DX, END
	TZCNTL END, AX

	// There must be a digit, and only one if it is 0.
	CMPL    AX, DX
	JEQ     leave
	ADDQ    START, DX
	MOVWLZX (BYTES)(DX*1), CX
	ANDL    $0xf0ff, CX
	CMPL    CX, $0x3030
	JEQ     leave
	BLSRL   END, CX
	LEAQ    (START)(AX*1), END
	CMPB    (BYTES)(END*1), $'.'
	JEQ     fraction
	NEXT_GAP
	JMP     wanted

fraction:
	TZCNTL CX, CX
	INCL   AX
	CMPL   CX, AX
	JLE    leave
	LEAQ   (START)(CX*1), END
	NEXT_GAP
	JMP    wanted

literal:
	// A null is taken without waiting for the table to give its length.
	MOVQ (BYTES)(START*1), AX
	CMPL AX, $const_nullWord
	JNE  boolean
	LEAQ 4(START), END
	NEXT_GAP
	JMP  wanted

boolean:
	// If there is no value here the gap goes on, as another one may.
	ANDL   $0x18, CX
	IMUL3L $(literal__size/8), CX, CX
	LEAQ   ·literals(SB), DX
	ANDQ   literal_mask(DX)(CX*1), AX
	CMPQ   AX, literal_word(DX)(CX*1)
	JNE    other
	MOVQ   literal_length(DX)(CX*1), END
	ADDQ   START, END
	NEXT_GAP
	JMP    wanted

other:
	MOVQ  gap_other(GAP), GAP
	TESTQ GAP, GAP
	JNZ   compare

leave:
	VZEROUPPER
	MOVQ LINE, nextStart+88(FP)
	MOVQ ROW, nextRow+96(FP)
	RET

unusual:
	MOVL $const_gapStep, CX
	CMPQ gap_length(GAP), CX
	JGT  longGap

matched:
	CMPQ START, POS
	JEQ  leave // the dead end
	CMPQ gap_ending(GAP), $0
	JEQ  scalar
	MOVQ START, END
	CMPB gap_wanted(GAP), $0
	JEQ  record
	JMP  borders

longGap:
	// CX bytes have matched, and none was a newline, so the loads stay in bounds.
	LEAQ      (POS)(CX*1), DX
	VMOVDQU   (BYTES)(DX*1), Y0
	VPCMPEQB  gap_text(GAP)(CX*1), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	TZCNTL    AX, AX
	ADDQ      AX, CX
	CMPQ      CX, gap_length(GAP)
	JGE       matched
	CMPL      AX, $const_gapStep
	JEQ       longGap
	JMP       other

longString:
	ADDQ $const_visibleBits, END
	JMP  string

escape:
	CMPB    -1(BYTES)(END*1), $'\\'
	JNE     leave
	MOVBLZX (BYTES)(END*1), AX
	INCQ    END
	LEAQ    ·unescaped(SB), DX
	CMPB    (DX)(AX*1), $0
	JNE     string
	CMPL    AX, $'u'
	JNE     leave

	// A byte that is not a hexadecimal digit has a negative value.
	LEAQ    ·hexValues(SB), DX
	MOVBLZX 0(BYTES)(END*1), AX
	MOVBLZX (DX)(AX*1), CX
	MOVBLZX 1(BYTES)(END*1), AX
	ORB     (DX)(AX*1), CX
	MOVBLZX 2(BYTES)(END*1), AX
	ORB     (DX)(AX*1), CX
	MOVBLZX 3(BYTES)(END*1), AX
	ORB     (DX)(AX*1), CX
	JMI     leave
	ADDQ    $4, END
	JMP     string
