module github.com/rondo-hpc/rondo/examples/fft

go 1.26.0

replace github.com/rondo-hpc/rondo => ../..

require (
	github.com/rondo-hpc/rondo v0.0.0-00010101000000-000000000000
	github.com/stretchr/testify v1.12.1
	gonum.org/v1/gonum v0.18.0
)

require (
	github.com/klauspost/cpuid/v2 v2.4.2 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/sync v0.23.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
)
