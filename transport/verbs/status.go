package verbs

import "fmt"

// Status is the outcome of a request. The values are those of enum
// ibv_wc_status. Every one but Success is an error.
type Status uint8

// The outcomes that a reliable connection can have.
const (
	Success              Status = 0
	LocalLength          Status = 1
	LocalOperation       Status = 2
	LocalProtection      Status = 4
	Flushed              Status = 5
	WindowBind           Status = 6
	BadResponse          Status = 7
	LocalAccess          Status = 8
	RemoteInvalidRequest Status = 9
	RemoteAccess         Status = 10
	RemoteOperation      Status = 11
	RetriesExhausted     Status = 12
	ReceiverNotReady     Status = 13
	RemoteAbort          Status = 16
	GeneralError         Status = 21
)

var statusText = map[Status]string{
	Success:              "success",
	LocalLength:          "local length error",
	LocalOperation:       "local queue pair operation error",
	LocalProtection:      "local protection error",
	Flushed:              "request flushed from a failed queue pair",
	WindowBind:           "memory window bind error",
	BadResponse:          "bad response",
	LocalAccess:          "local access error",
	RemoteInvalidRequest: "remote invalid request",
	RemoteAccess:         "remote access error",
	RemoteOperation:      "remote operation error",
	RetriesExhausted:     "retries exhausted: the peer is gone or the fabric does not reach it",
	ReceiverNotReady:     "retries exhausted: the peer posted no receive",
	RemoteAbort:          "remote abort",
	GeneralError:         "general error",
}

func (s Status) Error() string {
	if text, ok := statusText[s]; ok {
		return text
	}
	return fmt.Sprintf("completion status %d", uint8(s))
}
