#include "textflag.h"

#define OSHLD $1
#define OSHST $2
#define ST $14

// func push(record, register, ring *byte, count, offset, mask, blocks uint32)
TEXT ·push(SB), NOSPLIT, $0-40
	MOVD  record+0(FP), R0
	MOVD  register+8(FP), R1
	MOVD  ring+16(FP), R2
	MOVWU count+24(FP), R3
	MOVWU offset+28(FP), R4
	MOVWU mask+32(FP), R5
	MOVWU blocks+36(FP), R6

	REVW R3, R3
	DMB  OSHST
	MOVW R3, (R0)
	DSB  ST

	CBZ R6, doorbell

block:
	// One instruction for each block gives it the best chance to combine.
	ADD    R4, R2, R7
	VLD4   (R7), [V0.D2, V1.D2, V2.D2, V3.D2]
	VST4.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R1)
	ADD    $64, R4
	AND    R5, R4
	SUB    $1, R6
	CBNZ   R6, block
	DSB    ST
	RET

doorbell:
	MOVD (R2)(R4), R7
	MOVD R7, (R1)
	DSB  ST
	RET

// func writeBarrier()
TEXT ·writeBarrier(SB), NOSPLIT, $0-0
	DMB OSHST
	RET

// func readBarrier()
TEXT ·readBarrier(SB), NOSPLIT, $0-0
	DMB OSHLD
	RET
