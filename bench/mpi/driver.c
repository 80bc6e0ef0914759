// The MPI side of the race: the twin of bench/driver and internal/workload.
// Keep the two timed loops doing the same work. bench/contender.go describes
// the commands that a rank reads from its FIFO.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, LINE = 16 /* floats */, POISON = -1 };

typedef struct { float *dst, *src; } buffers;

// A block of the result is the sum of one block of the inputs of ranks lo to hi-1.
typedef struct { int lo, hi, block; } origin;

typedef enum { NONE, ONE, EACH, SIDES } extent;
typedef enum { ALL, ROOT, OTHERS, FIRST_HALF, SECOND_HALF } who;

typedef struct {
  const char *name;
  extent src, dst;
  who gives, gets;
  origin (*from)(int block);
  void (*start)(buffers, MPI_Request *);
} operation;

static int rank, size, root, sides[2];
static MPI_Comm ring;
static int *counts, *offsets, *byte_offsets;
static MPI_Aint side_offsets[2];
static MPI_Datatype *types;

// The current cell.
static const operation *op;
static int n, window, fresh;
static size_t src_len, dst_len;
static void *src_memory, *dst_memory;
static buffers *slots;
static MPI_Request *requests;
static float stamp;
static volatile uint32_t sink;

static void fail(const char *what, const char *detail) {
  fprintf(stderr, "rank %d: %s: %s\n", rank, what, detail);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static int partner(void) { return rank < size / 2 ? rank + size / 2 : rank - size / 2; }

static int is(who w) {
  switch (w) {
  case ROOT: return rank == root;
  case OTHERS: return rank != root;
  case FIRST_HALF: return rank < size / 2;
  case SECOND_HALF: return rank >= size / 2 && rank < size / 2 * 2;
  default: return 1;
  }
}

#define F MPI_FLOAT
#define W MPI_COMM_WORLD
#define START(name, call) static void name(buffers b, MPI_Request *r) { call; }
START(barrier, MPI_Ibarrier(W, r))
START(bcast, MPI_Ibcast(b.dst, n, F, root, W, r))
START(gather, MPI_Igather(b.src, n, F, b.dst, n, F, root, W, r))
START(gatherv, MPI_Igatherv(b.src, n, F, b.dst, counts, offsets, F, root, W, r))
START(scatter, MPI_Iscatter(b.src, n, F, b.dst, n, F, root, W, r))
START(scatterv, MPI_Iscatterv(b.src, counts, offsets, F, b.dst, n, F, root, W, r))
START(allgather, MPI_Iallgather(b.src, n, F, b.dst, n, F, W, r))
START(allgatherv, MPI_Iallgatherv(b.src, n, F, b.dst, counts, offsets, F, W, r))
START(alltoall, MPI_Ialltoall(b.src, n, F, b.dst, n, F, W, r))
START(alltoallv, MPI_Ialltoallv(b.src, counts, offsets, F, b.dst, counts, offsets, F, W, r))
START(alltoallw, MPI_Ialltoallw(b.src, counts, byte_offsets, types, b.dst, counts, byte_offsets, types, W, r))
START(reduce, MPI_Ireduce(b.src, b.dst, n, F, MPI_SUM, root, W, r))
START(allreduce, MPI_Iallreduce(b.src, b.dst, n, F, MPI_SUM, W, r))
START(reduce_scatter, MPI_Ireduce_scatter_block(b.src, b.dst, n, F, MPI_SUM, W, r))
START(reduce_scatterv, MPI_Ireduce_scatter(b.src, b.dst, counts, F, MPI_SUM, W, r))
START(scan, MPI_Iscan(b.src, b.dst, n, F, MPI_SUM, W, r))
START(exscan, MPI_Iexscan(b.src, b.dst, n, F, MPI_SUM, W, r))
START(neighbor_allgather, MPI_Ineighbor_allgather(b.src, n, F, b.dst, n, F, ring, r))
START(neighbor_allgatherv, MPI_Ineighbor_allgatherv(b.src, n, F, b.dst, counts, offsets, F, ring, r))
START(neighbor_alltoall, MPI_Ineighbor_alltoall(b.src, n, F, b.dst, n, F, ring, r))
START(neighbor_alltoallv, MPI_Ineighbor_alltoallv(b.src, counts, offsets, F, b.dst, counts, offsets, F, ring, r))
START(neighbor_alltoallw, MPI_Ineighbor_alltoallw(b.src, counts, side_offsets, types, b.dst, counts, side_offsets, types, ring, r))

static void isend(buffers b, MPI_Request *r) {
  if (is(FIRST_HALF)) MPI_Isend(b.src, n, F, partner(), 0, W, r);
  else if (is(SECOND_HALF)) MPI_Irecv(b.dst, n, F, partner(), 0, W, r);
  else *r = MPI_REQUEST_NULL;
}

// acknowledge keeps a sender from running more than one window ahead.
static void acknowledge(void) {
  if (is(FIRST_HALF)) MPI_Recv(NULL, 0, F, partner(), 1, W, MPI_STATUS_IGNORE);
  else if (is(SECOND_HALF)) MPI_Send(NULL, 0, F, partner(), 1, W);
}

#define FROM(name, ...) static origin name(int j) { return (origin){__VA_ARGS__}; }
FROM(from_root, root, root + 1, 0)
FROM(scattered, root, root + 1, rank)
FROM(gathered, j, j + 1, 0)
FROM(transposed, j, j + 1, rank)
FROM(summed, 0, size, 0)
FROM(summed_share, 0, size, rank)
FROM(prefix, 0, rank + 1, 0)
FROM(strict_prefix, 0, rank, 0)
FROM(side_gathered, sides[j], sides[j] + 1, 0)
FROM(side_exchanged, sides[j], sides[j] + 1, j)
FROM(from_partner, partner(), partner() + 1, 0)

#define OP(name, ...) {#name, __VA_ARGS__, name}
static const operation operations[] = {
  OP(barrier, NONE, NONE, ALL, ALL, NULL),
  OP(bcast, ONE, ONE, ROOT, OTHERS, from_root),
  OP(gather, ONE, EACH, ALL, ROOT, gathered),
  OP(gatherv, ONE, EACH, ALL, ROOT, gathered),
  OP(scatter, EACH, ONE, ROOT, ALL, scattered),
  OP(scatterv, EACH, ONE, ROOT, ALL, scattered),
  OP(allgather, ONE, EACH, ALL, ALL, gathered),
  OP(allgatherv, ONE, EACH, ALL, ALL, gathered),
  OP(alltoall, EACH, EACH, ALL, ALL, transposed),
  OP(alltoallv, EACH, EACH, ALL, ALL, transposed),
  OP(alltoallw, EACH, EACH, ALL, ALL, transposed),
  OP(reduce, ONE, ONE, ALL, ROOT, summed),
  OP(allreduce, ONE, ONE, ALL, ALL, summed),
  OP(reduce_scatter, EACH, ONE, ALL, ALL, summed_share),
  OP(reduce_scatterv, EACH, ONE, ALL, ALL, summed_share),
  OP(scan, ONE, ONE, ALL, ALL, prefix),
  OP(exscan, ONE, ONE, ALL, ALL, strict_prefix),
  OP(neighbor_allgather, ONE, SIDES, ALL, ALL, side_gathered),
  OP(neighbor_allgatherv, ONE, SIDES, ALL, ALL, side_gathered),
  OP(neighbor_alltoall, SIDES, SIDES, ALL, ALL, side_exchanged),
  OP(neighbor_alltoallv, SIDES, SIDES, ALL, ALL, side_exchanged),
  OP(neighbor_alltoallw, SIDES, SIDES, ALL, ALL, side_exchanged),
  OP(isend, ONE, ONE, FIRST_HALF, SECOND_HALF, from_partner),
};

static float value(int r, int slot, size_t i) {
  return ((uint32_t)i + (uint32_t)r * 40503u + (uint32_t)slot * 7919u) * 2654435761u >> 22;
}

static void fill(void) {
  for (int s = 0; s < window; s++) {
    for (size_t i = 0; i < dst_len; i++) slots[s].dst[i] = POISON;
    if (!is(op->gives) && slots[s].src == slots[s].dst) continue;
    for (size_t i = 0; i < src_len; i++) slots[s].src[i] = value(rank, s, i);
  }
}

static size_t length(extent e) { return (size_t)n * (e == EACH ? size : e == SIDES ? 2 : e == ONE); }
static size_t stride(size_t len) { return (len + LINE - 1) / LINE * LINE; }

static float *allocate(void **memory, size_t len, int skew) {
  free(*memory);
  if (posix_memalign(memory, PAGE, (stride(len) * window + skew + 1) * sizeof(float))) fail("out of memory", op->name);
  return (float *)*memory + skew;
}

static void prepare(const char *name, long bytes, int unaligned) {
  op = NULL;
  for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
    if (!strcmp(operations[i].name, name)) op = &operations[i];
  if (!op) fail("unknown operation", name);
  n = bytes / sizeof(float);
  root = 0;
  src_len = length(op->src);
  dst_len = length(op->dst);
  float *dst = allocate(&dst_memory, dst_len, 3 * unaligned);
  float *src = op->start == bcast ? dst : allocate(&src_memory, src_len, unaligned);
  slots = realloc(slots, window * sizeof *slots);
  requests = realloc(requests, window * sizeof *requests);
  for (int s = 0; s < window; s++) slots[s] = (buffers){dst + s * stride(dst_len), src + s * stride(src_len)};
  for (int i = 0; i < size + 2; i++) {
    counts[i] = n;
    offsets[i] = (long)i * n;
    byte_offsets[i] = i * bytes;
    types[i] = F;
  }
  side_offsets[1] = bytes;
  fill();
}

static void exchange(void) {
  if (window == 1) {
    op->start(slots[0], requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
  } else {
    for (int s = 0; s < window; s++) op->start(slots[s], &requests[s]);
    MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
  }
  if (op->start == isend) acknowledge();
}

static void produce(void) {
  if (!is(op->gives)) return;
  float word = stamp = stamp < 1000 ? stamp + 1 : 0;
  for (int s = 0; s < window; s++)
    for (size_t i = 0; i < src_len; i += LINE) slots[s].src[i] = word;
}

static void consume(void) {
  if (!is(op->gets)) return;
  uint32_t all = 0, word;
  for (int s = 0; s < window; s++)
    for (size_t i = 0; i < dst_len; i += LINE) {
      memcpy(&word, &slots[s].dst[i], sizeof word);
      all ^= word;
    }
  sink = all;
}

static void repeat(long times) {
  while (times-- > 0) {
    if (fresh) produce();
    exchange();
    if (fresh) consume();
    if (++root == size) root = 0;
  }
}

static long long now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static long long time_slice(long times) {
  repeat(times / 8 + 1);
  MPI_Barrier(W);
  long long begin = now();
  repeat(times);
  return now() - begin;
}

static void check(void) {
  fill();
  exchange();
  if (!is(op->gets)) return;
  for (int s = 0; s < window; s++)
    for (size_t j = 0; j * n < dst_len; j++) {
      origin o = op->from(j);
      for (size_t i = 0; i < (size_t)n && o.lo < o.hi; i++) {
        float want = 0;
        for (int r = o.lo; r < o.hi; r++) want += value(r, s, (size_t)o.block * n + i);
        if (slots[s].dst[j * n + i] != want) fail("wrong result", op->name);
      }
    }
}

static FILE *open_fifo(const char *dir, const char *name, const char *mode) {
  char *path;
  FILE *f = asprintf(&path, "%s/%s", dir, name) < 0 ? NULL : fopen(path, mode);
  if (!f) fail("cannot open a FIFO in", dir);
  free(path);
  return f;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(W, &rank);
  MPI_Comm_size(W, &size);
  if (argc != 2) fail("usage", "driver FOLDER");
  counts = calloc(size + 2, sizeof *counts);
  offsets = calloc(size + 2, sizeof *offsets);
  byte_offsets = calloc(size + 2, sizeof *byte_offsets);
  types = calloc(size + 2, sizeof *types);
  sides[0] = (rank + size - 1) % size;
  sides[1] = (rank + 1) % size;
  int dests[2] = {sides[1], sides[0]}, weights[2] = {1, 1};
  MPI_Dist_graph_create_adjacent(W, 2, sides, weights, 2, dests, weights, MPI_INFO_NULL, 0, &ring);

  char line[256], name[64];
  snprintf(name, sizeof name, "%d", rank);
  FILE *commands = open_fifo(argv[1], name, "r"), *replies = open_fifo(argv[1], "replies", "w");
  for (long long reply = getpid();;) {
    fprintf(replies, "%lld\n", reply);
    fflush(replies);
    if (!fgets(line, sizeof line, commands)) break;
    long number;
    int unaligned;
    reply = 0;
    if (sscanf(line, "time %ld", &number) == 1) reply = time_slice(number);
    else if (sscanf(line, "cell %63s %ld %d %d %d", name, &number, &window, &fresh, &unaligned) == 5) prepare(name, number, unaligned);
    else if (!strcmp(line, "check\n")) check();
    else fail("unknown command", line);
  }
  MPI_Finalize();
}
