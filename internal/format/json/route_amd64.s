//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The scanner's rules for scalars are repeated here, but only to accept: a line
// that is in doubt goes with the others, and in the end the scanner decides.

#define BYTES   SI
#define VALUES  DI  // BYTES, and the gap's length
#define LINES   R8  // past the last
#define INDEX   R9  // of the line, counted back from there
#define THROUGH R10 // where the next line that passes goes
#define OTHERS  R11 // where the next that does not goes
#define TOKENS  R12
#define LENGTH  R13 // of the gap
#define START   R15 // of the token, from POS
#define CURSOR  R14
#define POS     BX  // where the gap starts, and so where the scalar does in VALUES
#define END     DX  // how far the scalar has been read, in VALUES
#define TEXT_   Y14
#define MASK    Y13

#define SPLAT(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// BEGIN takes the gap in AX, and the number of lines in INDEX.
#define BEGIN \
	VMOVDQU gap_text(AX), TEXT_       \
	VMOVDQU gap_mask(AX), MASK        \
	MOVQ    gap_length(AX), LENGTH    \
	MOVQ    gap_start(AX), START      \
	LEAQ    (BYTES)(LENGTH*1), VALUES \
	LEAQ    (THROUGH)(INDEX*8), LINES \
	NEGQ    INDEX                     \
	JZ      done

// MATCH loads a line, and clears the zero flag if it does not have the gap.
#define MATCH \
	MOVQ   (LINES)(INDEX*8), CURSOR  \
	MOVL   CURSOR, POS               \
	VPXOR  (BYTES)(POS*1), TEXT_, Y0 \
	VPTEST MASK, Y0

// KEEP passes a line whose scalar ends at END and the given number of quotes, and stores
// its token if that is wanted. One that is set already means a second key for the field.
#define KEEP(quotes) \
	LEAL  quotes(END)(LENGTH*1), END    \
	TESTQ TOKENS, TOKENS                \
	JZ    passed                        \
	MOVL  4(LINES)(INDEX*8), AX         \
	LEAQ  (AX)(AX*2), AX                \
	CMPL  token_start(TOKENS)(AX*4), $0 \
	JNE   other                         \
	LEAL  (POS)(START*1), CX            \
	MOVL  CX, token_start(TOKENS)(AX*4) \
	MOVL  END, token_end(TOKENS)(AX*4)  \
passed:                                 \
	SUBQ  POS, CURSOR                   \
	ADDQ  END, CURSOR                   \
	MOVQ  CURSOR, (THROUGH)             \
	ADDQ  $8, THROUGH                   \
	INCQ  INDEX                         \
	JNZ   line                          \
	JMP   done                          \
other:                                  \
	MOVQ  CURSOR, (OTHERS)              \
	ADDQ  $8, OTHERS                    \
	INCQ  INDEX                         \
	JNZ   line

// STOPS sets a bit for each quote, backslash or control character in Y0. The first and
// the last are at most 0x20 once their bit 1 is flipped, so taking them from 0xa0 leaves the high bit set.
#define STOPS(into) \
	VPXOR     Y0, Y3, Y1 \
	VPSUBUSB  Y1, Y4, Y1 \
	VPCMPEQB  Y0, Y5, Y0 \
	VPOR      Y0, Y1, Y0 \
	VPMOVMSKB Y0, into

#define PREPARE_STOPS \
	SPLAT(0x02, X3, Y3) \
	SPLAT(0xa0, X4, Y4) \
	SPLAT(0x5c, X5, Y5)

// func markAVX2(stops, data []byte)
TEXT ·markAVX2(SB), NOSPLIT, $0-48
	MOVQ stops_base+0(FP), DI
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), CX
	SHRQ $5, CX
	JZ   done
	PREPARE_STOPS

block:
	VMOVDQU (SI), Y0
	STOPS(AX)
	MOVL    AX, (DI)
	ADDQ    $32, SI
	ADDQ    $4, DI
	DECQ    CX
	JNZ     block
	VZEROUPPER

done:
	RET

// func findLineEndsAVX2(data []byte, start int, ends *lineEnds) (count int)
TEXT ·findLineEndsAVX2(SB), NOSPLIT, $0-48
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), R8
	MOVQ start+24(FP), BX
	MOVQ ends+32(FP), DI
	XORL DX, DX
	SPLAT(0x0a, X3, Y3)
	PCALIGN $64

block:
	// The first end is stored even if there is none, since whether there is one is hard to predict.
	VPCMPEQB  (SI)(BX*1), Y3, Y0
	VPCMPEQB  32(SI)(BX*1), Y3, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, CX
	SHLQ      $32, CX
	ORQ       CX, AX

end:
	TZCNTQ AX, CX
	ADDL   BX, CX
	MOVL   CX, (DI)(DX*4)
	BLSRQ  AX, AX
	JNZ    several
	SBBQ   $-1, DX // the carry says that there was none
	ADDQ   $64, BX
	CMPQ   DX, $const_groupLines
	JGE    done
	CMPQ   BX, R8
	JLT    block

done:
	VZEROUPPER
	MOVQ DX, count+40(FP)
	RET

several:
	INCQ DX
	JMP  end

// func sift(next *gap, data buffer, lines, others []cursor, advance int) (count int)
TEXT ·sift(SB), NOSPLIT, $0-80
	MOVQ next+0(FP), AX
	MOVQ data_base+8(FP), BYTES
	MOVQ lines_base+16(FP), THROUGH
	MOVQ lines_len+24(FP), INDEX
	MOVQ others_base+40(FP), OTHERS
	XORL CX, CX
	XORL DX, DX
	BEGIN
	MOVQ advance+64(FP), LENGTH
	PCALIGN $64

line:
	// The line goes in both lists, and one of them keeps it.
	MOVQ      (LINES)(INDEX*8), CURSOR
	MOVL      CURSOR, POS
	VPAND     (BYTES)(POS*1), MASK, Y0
	VPCMPEQB  TEXT_, Y0, Y0
	VPMOVMSKB Y0, AX
	MOVQ      CURSOR, (OTHERS)(DX*8)
	ADDQ      LENGTH, CURSOR
	MOVQ      CURSOR, (THROUGH)(CX*8)
	CMPL      AX, $-1
	ADCQ      $0, DX
	CMPL      AX, $-1
	SBBQ      $-1, CX
	INCQ      INDEX
	JNZ       line

done:
	VZEROUPPER
	MOVQ CX, count+72(FP)
	RET

// func passStrings(next *gap, data buffer, lines, others []cursor, tokens []token) (count int)
TEXT ·passStrings(SB), NOSPLIT, $24-96
	// In a shared library, naming a global overwrites START.
	VBROADCASTI128 ·escapeClasses+0(SB), Y6
	VBROADCASTI128 ·escapeClasses+16(SB), Y7
	SPLAT(0x0f, X8, Y8)
	SPLAT(0x75, X9, Y9) // u
	SPLAT(0x70, X10, Y10)
	PREPARE_STOPS
	MOVQ next+0(FP), AX
	MOVQ data_base+8(FP), BYTES
	MOVQ lines_base+16(FP), THROUGH
	MOVQ lines_len+24(FP), INDEX
	MOVQ others_base+40(FP), OTHERS
	MOVQ tokens_base+64(FP), TOKENS
	BEGIN
	MOVQ START, start-8(SP)
	PCALIGN $64

line:
	MATCH
	JNZ  other
	MOVL POS, END

string:
	VMOVDQU (VALUES)(END*1), Y0
	STOPS(AX)
	TZCNTL  AX, AX
	ADDL    AX, END
	CMPB    (VALUES)(END*1), $'"'
	JNE     unfinished

closed:
	KEEP(1)

done:
	VZEROUPPER
	SUBQ lines_base+16(FP), THROUGH
	SHRQ $3, THROUGH
	MOVQ THROUGH, count+88(FP)
	RET

unfinished:
	CMPL AX, $32
	JEQ  string

	// A block's escapes are checked all at once, since which comes next is hard to predict.
escapes:
	VMOVDQU   (VALUES)(END*1), Y0
	VPCMPEQB  Y0, Y5, Y1
	VPMOVMSKB Y1, CX

	// In a run of backslashes every second one is escaped. The subtraction carries through
	// each run, and so tells those that start at an even place from the rest.
	LEAL (CX)(CX*1), START
	ORL  $0xaaaaaaaa, START
	SUBL CX, START
	XORL $0xaaaaaaaa, START
	XORL CX, START          // the bytes that are escaped
	ORL  START, CX
	MOVL CX, passed-16(SP)

	VPSRLW    $4, Y0, Y1
	VPAND     Y8, Y1, Y1
	VPSHUFB   Y1, Y7, Y1
	VPSHUFB   Y0, Y6, Y2
	VPAND     Y1, Y2, Y2
	VPCMPEQB  Y0, Y9, Y1
	VPMOVMSKB Y1, CX
	ANDL      START, CX
	IMUL3L    $0x1e, CX, CX // the four bytes after each \u
	VPADDUSB  Y2, Y10, Y1
	VPMOVMSKB Y1, AX
	ANDNL     CX, AX, CX
	VPSLLW    $4, Y2, Y2
	VPADDUSB  Y2, Y10, Y2
	VPMOVMSKB Y2, AX
	ANDNL     START, AX, AX
	ORL       AX, CX        // the bytes that are wrong

	MOVL   START, escaped-24(SP)
	STOPS(AX)
	MOVL   passed-16(SP), START
	ANDNL  AX, START, AX
	MOVQ   start-8(SP), START
	JZ     unclosed
	MOVL   CX, wrong-16(SP)
	BLSMSKL AX, CX
	TESTL  CX, wrong-16(SP)
	JNZ    other
	TZCNTL AX, AX
	ADDL   AX, END
	CMPB   (VALUES)(END*1), $'"'
	JEQ    closed
	JMP    other

	// The next block begins at the first escape that could go on past this one, or else at its last byte.
unclosed:
	TESTL CX, CX
	JNZ   other
	MOVL  escaped-24(SP), AX
	SHRL  $28, AX
	ORL   $16, AX
	TZCNTL AX, AX
	LEAL  27(END)(AX*1), END
	JMP   string

// func passNumbers(next *gap, data buffer, lines, others []cursor, tokens []token) (count int)
TEXT ·passNumbers(SB), NOSPLIT, $0-96
	SPLAT(0x30, X3, Y3)
	SPLAT(0x76, X4, Y4)
	MOVQ next+0(FP), AX
	MOVQ data_base+8(FP), BYTES
	MOVQ lines_base+16(FP), THROUGH
	MOVQ lines_len+24(FP), INDEX
	MOVQ others_base+40(FP), OTHERS
	MOVQ tokens_base+64(FP), TOKENS
	BEGIN
	PCALIGN $64

line:
	MATCH
	JNZ other

	// CX gets a bit for each byte that is not a digit. A digit is at most 9 once the
	// bits of '0' are flipped, so adding 0x76 leaves its high bit clear.
	VPXOR     (VALUES)(POS*1), Y3, Y0
	VPADDUSB  Y0, Y4, Y0
	VPMOVMSKB Y0, CX

	// There must be a digit, and only one if it is 0. No gap starts with a digit
	// or an e, so a number that is too long for this, or has an exponent, strays there.
	TZCNTL  CX, END
	JZ      other
	MOVWLZX (VALUES)(POS*1), AX
	ANDL    $0xf0ff, AX
	CMPL    AX, $0x3030
	JEQ     other
	ADDL    POS, END
	CMPB    (VALUES)(END*1), $'.'
	JNE     ended
	LEAL    1(END), AX
	BLSRL   CX, CX
	TZCNTL  CX, END
	ADDL    POS, END
	CMPL    END, AX
	JLE     other

ended:
	KEEP(0)

done:
	VZEROUPPER
	SUBQ lines_base+16(FP), THROUGH
	SHRQ $3, THROUGH
	MOVQ THROUGH, count+88(FP)
	RET
