package nbc

// PretendHosts gives each rank's host to the communicators that c derives from
// now on, since goroutine ranks never have more than one.
func PretendHosts(c *Comm, hosts []int) { c.node.hosts = hosts }
