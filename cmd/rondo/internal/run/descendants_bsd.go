//go:build unix && !linux

package run

import "syscall"

// Here the ranks' process groups are our only hold on their descendants.

func rankAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func adoptOrphans() error { return nil }

func killSession(int) {}
