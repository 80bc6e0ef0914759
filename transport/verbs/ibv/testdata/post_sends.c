// The rival in BenchmarkInlineSend: libmlx5's ibv_post_send, called from C.
#include <infiniband/verbs.h>

int post_sends(struct ibv_qp *qp, int count, void *payload, uint32_t length)
{
	struct ibv_sge sge = {.addr = (uintptr_t)payload, .length = length};
	struct ibv_send_wr *refused, wr = {
		.opcode = IBV_WR_SEND_WITH_IMM, .send_flags = IBV_SEND_INLINE, .sg_list = &sge, .num_sge = 1,
	};
	int err = 0;
	while (count-- && !err)
		err = ibv_post_send(qp, &wr, &refused);
	return err;
}
