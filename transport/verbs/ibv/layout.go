//go:build linux && (amd64 || arm64)

package ibv

// This file holds everything that C would take from <infiniband/verbs.h> and
// <infiniband/mlx5dv.h>. TestLayouts has the C compiler check every declaration
// against the name in its comment or tag, so keep to the pattern.

const (
	transportIB = 0 // IBV_TRANSPORT_IB

	portInit   = 2 // IBV_PORT_INIT
	portArmed  = 3 // IBV_PORT_ARMED
	portActive = 4 // IBV_PORT_ACTIVE

	linkEthernet    = 2 // IBV_LINK_LAYER_ETHERNET
	portGRHRequired = 1 // IBV_QPF_GRH_REQUIRED
	mtu256          = 1 // IBV_MTU_256

	gidIB     = 0 // IBV_GID_TYPE_IB
	gidRoCEv1 = 1 // IBV_GID_TYPE_ROCE_V1
	gidRoCEv2 = 2 // IBV_GID_TYPE_ROCE_V2

	accessLocalWrite  = 1 // IBV_ACCESS_LOCAL_WRITE
	accessRemoteWrite = 2 // IBV_ACCESS_REMOTE_WRITE

	qpReliable = 2 // IBV_QPT_RC

	stateInit      = 1 // IBV_QPS_INIT
	stateReceiving = 2 // IBV_QPS_RTR
	stateSending   = 3 // IBV_QPS_RTS
	stateError     = 6 // IBV_QPS_ERR

	maskState     = 0x1      // IBV_QP_STATE
	maskInit      = 0x39     // IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS
	maskReceiving = 0x129181 // IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER
	maskSending   = 0x12e01  // IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC

	sendInline = 8 // IBV_SEND_INLINE

	wcWithImm      = 2   // IBV_WC_WITH_IMM
	wcRecvWriteImm = 129 // IBV_WC_RECV_RDMA_WITH_IMM

	dvObjectQP = 1 // MLX5DV_OBJ_QP
	dvObjectCQ = 2 // MLX5DV_OBJ_CQ
)

// cDevice is the start of struct ibv_device.
type cDevice struct {
	_         [20]byte
	transport int32    `c:"transport_type"`
	name      [64]byte `c:"name"`
}

// cContext is the start of struct ibv_context.
type cContext struct {
	_        [96]byte
	pollCQ   uintptr `c:"ops.poll_cq"`
	notifyCQ uintptr `c:"ops.req_notify_cq"`
	_        [96]byte
	postSend uintptr `c:"ops.post_send"`
	postRecv uintptr `c:"ops.post_recv"`
}

// cExtendedContext is the end of struct verbs_context, up to its member context.
type cExtendedContext struct {
	allocParentDomain uintptr `c:"alloc_parent_domain"`
	deallocTD         uintptr `c:"dealloc_td"`
	allocTD           uintptr `c:"alloc_td"`
	_                 [184]byte
}

// cDeviceAttr is struct ibv_device_attr.
type cDeviceAttr struct {
	firmware [64]byte `c:"fw_ver"`
	_        [5]uint64
	_        [7]uint32
	maxCQE   int32 `c:"max_cqe"`
	_        [91]byte
	ports    uint8 `c:"phys_port_cnt"`
}

// cPortAttr is the start of struct ibv_port_attr.
type cPortAttr struct {
	state      uint32 `c:"state"`
	_          uint32
	mtu        uint32 `c:"active_mtu"`
	gids       int32  `c:"gid_tbl_len"`
	_          uint32
	maxMessage uint32 `c:"max_msg_sz"`
	_          [10]byte
	lid        uint16 `c:"lid"`
	_          [7]byte
	width      uint8 `c:"active_width"`
	speed      uint8 `c:"active_speed"`
	_          uint8
	linkLayer  uint8 `c:"link_layer"`
	flags      uint8 `c:"flags"`
}

// cGIDEntry is struct ibv_gid_entry.
type cGIDEntry struct {
	gid   [16]byte `c:"gid"`
	index uint32   `c:"gid_index"`
	_     uint32
	kind  uint32 `c:"gid_type"`
	_     uint32
}

// cChannel is the start of struct ibv_comp_channel.
type cChannel struct {
	_  uintptr
	fd int32 `c:"fd"`
}

// cMR is struct ibv_mr.
type cMR struct {
	_    [4]uintptr
	_    uint32
	lkey uint32 `c:"lkey"`
	rkey uint32 `c:"rkey"`
}

// cQP is the start of struct ibv_qp.
type cQP struct {
	_      [52]byte
	number uint32 `c:"qp_num"`
}

// cQPInit is struct ibv_qp_init_attr.
type cQPInit struct {
	_        uintptr
	sendCQ   uintptr `c:"send_cq"`
	recvCQ   uintptr `c:"recv_cq"`
	_        uintptr
	sends    uint32 `c:"cap.max_send_wr"`
	receives uint32 `c:"cap.max_recv_wr"`
	sendSGEs uint32 `c:"cap.max_send_sge"`
	recvSGEs uint32 `c:"cap.max_recv_sge"`
	inline   uint32 `c:"cap.max_inline_data"`
	kind     uint32 `c:"qp_type"`
	_        uint32
}

// cQPAttr is struct ibv_qp_attr.
type cQPAttr struct {
	state       uint32 `c:"qp_state"`
	_           uint32
	mtu         uint32 `c:"path_mtu"`
	_           [4]uint32
	peerQP      uint32 `c:"dest_qp_num"`
	access      uint32 `c:"qp_access_flags"`
	_           [5]uint32
	peerGID     [16]byte `c:"ah_attr.grh.dgid"`
	_           uint32
	gidIndex    uint8 `c:"ah_attr.grh.sgid_index"`
	hopLimit    uint8 `c:"ah_attr.grh.hop_limit"`
	_           [2]byte
	peerLID     uint16 `c:"ah_attr.dlid"`
	_           [3]byte
	global      bool  `c:"ah_attr.is_global"`
	routePort   uint8 `c:"ah_attr.port_num"`
	_           [39]byte
	reads       uint8 `c:"max_rd_atomic"`
	peerReads   uint8 `c:"max_dest_rd_atomic"`
	notReadyGap uint8 `c:"min_rnr_timer"`
	port        uint8 `c:"port_num"`
	timeout     uint8 `c:"timeout"`
	retries     uint8 `c:"retry_cnt"`
	notReady    uint8 `c:"rnr_retry"`
	_           [1]uint64
}

// cSGE is struct ibv_sge.
type cSGE struct {
	addr   uint64 `c:"addr"`
	length uint32 `c:"length"`
	key    uint32 `c:"lkey"`
}

// cSendWR is struct ibv_send_wr.
type cSendWR struct {
	id         uint64   `c:"wr_id"`
	next       *cSendWR `c:"next"`
	sges       *cSGE    `c:"sg_list"`
	sgeCount   int32    `c:"num_sge"`
	opcode     uint32   `c:"opcode"`
	flags      uint32   `c:"send_flags"`
	imm        [4]byte  `c:"imm_data"`
	remoteAddr uint64   `c:"wr.rdma.remote_addr"`
	remoteKey  uint32   `c:"wr.rdma.rkey"`
	_          [76]byte
}

// cRecvWR is struct ibv_recv_wr.
type cRecvWR struct {
	id       uint64   `c:"wr_id"`
	next     *cRecvWR `c:"next"`
	sges     *cSGE    `c:"sg_list"`
	sgeCount int32    `c:"num_sge"`
}

// cWC is struct ibv_wc.
type cWC struct {
	id     uint64  `c:"wr_id"`
	status uint32  `c:"status"`
	opcode uint32  `c:"opcode"`
	vendor uint32  `c:"vendor_err"`
	length uint32  `c:"byte_len"`
	imm    [4]byte `c:"imm_data"`
	qp     uint32  `c:"qp_num"`
	_      uint32
	flags  uint32 `c:"wc_flags"`
	_      [8]byte
}

// cThreadDomainInit is struct ibv_td_init_attr.
type cThreadDomainInit struct {
	_ uint32
}

// cParentDomainInit is the start of struct ibv_parent_domain_init_attr.
type cParentDomainInit struct {
	pd uintptr `c:"pd"`
	td uintptr `c:"td"`
	_  [4]uint64
}

// cDirectObjects is the start of struct mlx5dv_obj.
type cDirectObjects struct {
	qp    *cQP       `c:"qp.in"`
	qpOut *cDirectQP `c:"qp.out"`
	cq    uintptr    `c:"cq.in"`
	cqOut *cDirectCQ `c:"cq.out"`
}

// cDirectQP is the start of struct mlx5dv_qp.
type cDirectQP struct {
	record     *byte  `c:"dbrec"`
	send       *byte  `c:"sq.buf"`
	sendCount  uint32 `c:"sq.wqe_cnt"`
	sendStride uint32 `c:"sq.stride"`
	recv       *byte  `c:"rq.buf"`
	recvCount  uint32 `c:"rq.wqe_cnt"`
	recvStride uint32 `c:"rq.stride"`
	register   *byte  `c:"bf.reg"`
	halfSize   uint32 `c:"bf.size"`
	_          uint64 // comp_mask: zero asks for nothing past this point
}

// cDirectCQ is struct mlx5dv_cq.
type cDirectCQ struct {
	entries *byte  `c:"buf"`
	record  *byte  `c:"dbrec"`
	count   uint32 `c:"cqe_cnt"`
	stride  uint32 `c:"cqe_size"`
	page    *byte  `c:"cq_uar"`
	number  uint32 `c:"cqn"`
	_       uint64
}
