// Package nbc gives Go programs MPI's non-blocking collectives, with no MPI
// installation and no cgo.
//
// A job is a set of ranks: processes that each call [Init], or the goroutines of
// one [Run]. A call such as [Ialltoall] starts a collective and returns a
// [Request] at once. The operation goes on while the program computes or sleeps.
//
// # Buffers
//
// The destination comes first, as in copy. The element type is any type without
// pointers. From the call until its request reports completion or an error, the
// program must not touch the destination or write the source. Lists of blocks and
// counts may be reused as soon as the call returns.
//
// Passing one slice as both arguments (or, for gathers and scatters, one's own
// block of the other) means in place. Each rank decides that for itself. Any
// other overlap between a destination and another argument is [ErrArgument].
// What only the root uses is ignored elsewhere.
//
// # Order
//
// All ranks start a communicator's collectives in the same order. Any number may
// be outstanding, and be waited for in any order. Everything is safe to call from
// any goroutine.
//
// # Failure
//
// A bad argument, a lost peer, an abort or ranks that disagree fail the whole job:
// every rank's requests end with an [*Error] for the first cause that it learns.
// Success is local, so a disagreement may surface on a later call, or on
// [Comm.Close].
//
// # Reductions
//
// A reduction gives the same bits on every rank, and on every run and CPU with
// the same ranks, placement and settings.
package nbc
