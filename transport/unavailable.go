package transport

// Unavailable returns a transport with no links, which gives reason for each.
func Unavailable(reason error) Transport { return unavailable{reason} }

type unavailable struct{ reason error }

func (u unavailable) Link(int) (Link, error) { return nil, u.reason }
func (unavailable) Poll() (bool, error)      { return false, nil }
func (unavailable) Flush()                   {}
func (unavailable) Arm() bool                { return true }
func (unavailable) Revoke()                  {}
func (unavailable) Close() error             { return nil }
