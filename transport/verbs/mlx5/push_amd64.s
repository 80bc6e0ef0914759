#include "textflag.h"

#define WORD8(at) \
	MOVQ at(SI)(BX*1), AX; \
	MOVQ AX, at(DI)

// func push(record, register, ring *byte, count, offset, mask, blocks uint32)
TEXT ·push(SB), NOSPLIT, $0-40
	MOVQ record+0(FP), R8
	MOVQ register+8(FP), DI
	MOVQ ring+16(FP), SI
	MOVL count+24(FP), AX
	MOVL offset+28(FP), BX
	MOVL mask+32(FP), DX
	MOVL blocks+36(FP), CX

	// Stores to host memory keep their order, so the ring precedes the record.
	BSWAPL AX
	MOVL   AX, (R8)
	SFENCE

	TESTL CX, CX
	JZ    doorbell

block:
	WORD8(0)
	WORD8(8)
	WORD8(16)
	WORD8(24)
	WORD8(32)
	WORD8(40)
	WORD8(48)
	WORD8(56)
	ADDQ $64, DI
	ADDL $64, BX
	ANDL DX, BX
	DECL CX
	JNZ  block
	SFENCE
	RET

doorbell:
	WORD8(0)
	SFENCE
	RET

// func writeBarrier()
TEXT ·writeBarrier(SB), NOSPLIT, $0-0
	RET

// func readBarrier()
TEXT ·readBarrier(SB), NOSPLIT, $0-0
	LFENCE
	RET
