package nbc

import (
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"strings"
	"sync"

	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// element is what is known about an element type.
type element struct {
	typ  reflect.Type
	size int
	// name gives its representation, so a named type equals its underlying one.
	name      string
	signature uint32 // of 16 bits, so that it can be added to another and found again
	err       error  // why it cannot be sent

	send, receive engine.Description
}

var elements sync.Map // by reflect.Type

func elementOf(t reflect.Type) *element {
	if known, ok := elements.Load(t); ok {
		return known.(*element)
	}
	e := &element{typ: t, size: int(t.Size())}
	if e.name = representation(t); e.name == "" {
		e.err = fmt.Errorf("element type %v has pointers, which mean nothing to another rank", t)
	}
	e.signature = typeSignature(e.name)
	e.send = engine.Description{Name: "Isend", Text: "Isend(" + e.name + ")", Signature: e.signature}
	e.receive = engine.Description{Name: "Irecv", Text: "Irecv(" + e.name + ")", Signature: e.signature}
	known, _ := elements.LoadOrStore(t, e)
	return known.(*element)
}

// representation names the layout of t, or returns "" if it has pointers.
func representation(t reflect.Type) string {
	if name := scalarName(t); name != "" {
		return name
	}
	switch t.Kind() {
	case reflect.Array:
		if name := representation(t.Elem()); name != "" {
			return fmt.Sprintf("[%d]%s", t.Len(), name)
		}
	case reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			name := representation(field.Type)
			if name == "" {
				return ""
			}
			fields = append(fields, name)
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	}
	return ""
}

func signatureOf[T string | []byte](text T) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

var scalars = []struct {
	name string
	size int
}{
	{"bool", 1}, {"int8", 1}, {"int16", 2}, {"int32", 4}, {"int64", 8},
	{"uint8", 1}, {"uint16", 2}, {"uint32", 4}, {"uint64", 8},
	{"float16", 2}, {"bfloat16", 2}, {"float32", 4}, {"float64", 8}, {"complex64", 8}, {"complex128", 16},
}

// typeSignature numbers the scalars, so that any rank can name them, and hashes
// the rest.
func typeSignature(name string) uint32 {
	for i, s := range scalars {
		if s.name == name {
			return uint32(i + 1)
		}
	}
	return signatureOf(name)&math.MaxUint16 | 1<<15
}

// describeElements words a length in bytes of the type with a signature.
func describeElements(signature uint32, length int) string {
	if i := signature - 1; i < uint32(len(scalars)) {
		return fmt.Sprintf("%d × %s", length/scalars[i].size, scalars[i].name)
	}
	name := "another type"
	for _, known := range elements.Range {
		if e := known.(*element); e.signature == signature {
			name = e.name
		}
	}
	return fmt.Sprintf("%d bytes of %s", length, name)
}
