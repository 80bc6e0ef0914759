package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// maxOffered keeps rank 0's invitation within a PMI line.
const maxOffered = 12

// joinPMI joins a job whose launcher can carry a secret from rank 0 to the rest.
func (l *launch) joinPMI(ctx context.Context, ifc string) (*Job, error) {
	conn, err := dialPMI(ctx, l.pmiAt)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	p := newPMI(conn)
	p.interruptOn(ctx)
	defer p.disarm()
	if l.pmiID != "" {
		l.rank, l.size = p.identify(l.pmiID)
	}
	p.start()
	l.oneHost = l.size == 1 || p.oneHost()
	if p.err != nil {
		return nil, withCause(ctx, p.err)
	}
	if l.oneHost {
		return l.meetThenAgree(ctx, p)
	}
	return l.inviteThenMeet(ctx, p, ifc)
}

// meetThenAgree serves a job on one host. The ranks meet before they enter the
// launcher's barrier, so that the hub can name those that are missing.
func (l *launch) meetThenAgree(ctx context.Context, p *pmi) (*Job, error) {
	l.id += p.store
	j, err := l.meet(ctx)
	if err != nil {
		p.overtime().finish()
		return nil, err
	}
	secret := p.broadcast(l.rank, rand.Text())
	if p.finish(); p.err != nil {
		j.Close()
		return nil, withCause(ctx, p.err)
	}
	j.secret = derive(j.secret, secret)
	return j, nil
}

// inviteThenMeet serves a job on several hosts. Rank 0 cannot know which of its
// addresses the others can reach, so its invitation is the secret and them all.
func (l *launch) inviteThenMeet(ctx context.Context, p *pmi, ifc string) (*Job, error) {
	m := meeting{rank: l.rank, size: l.size}
	invitation := []string{rand.Text()}
	if l.rank == 0 {
		ips, err := ownAddrs(ifc)
		if err != nil {
			return nil, err
		}
		bind := ":0"
		if ifc != "" {
			ips, bind = ips[:1], netip.AddrPortFrom(ips[0], 0).String()
		}
		if m.listener, err = listen(ctx, bind); err != nil {
			return nil, err
		}
		for _, ip := range ips[:min(len(ips), maxOffered)] {
			invitation = append(invitation, netip.AddrPortFrom(ip, m.listener.Addr().(*net.TCPAddr).AddrPort().Port()).String())
		}
	}
	p.signIn(l.rank)
	text := p.broadcast(l.rank, strings.Join(invitation, ","))
	if p.finish(); p.err == nil {
		m.key, m.addrs, p.err = parseInvitation(text)
	}
	if p.err != nil {
		if m.listener != nil {
			_ = m.listener.Close()
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			p.err = cmp.Or(p.overtime().rollCall(l.rank, l.size), p.err)
			p.overtime().finish()
		}
		return nil, withCause(ctx, p.err)
	}
	return m.attend(ctx)
}

func parseInvitation(text string) (key []byte, addrs []string, err error) {
	secret, list, _ := strings.Cut(text, ",")
	addrs = strings.Split(list, ",")
	if secret == "" || len(addrs) > maxOffered {
		return nil, nil, errors.New("rank 0's invitation is malformed")
	}
	for _, addr := range addrs {
		if _, err := netip.ParseAddrPort(addr); err != nil {
			return nil, nil, fmt.Errorf("rank 0's invitation is malformed: %w", err)
		}
	}
	return []byte(secret), addrs, nil
}
