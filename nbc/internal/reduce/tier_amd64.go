package reduce

import "github.com/klauspost/cpuid/v2"

func tiers() []tier {
	return []tier{
		x86Tier("AVX-512", avx512, cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ),
		x86Tier("AVX2", avx2, cpuid.AVX2, cpuid.F16C),
	}
}

func x86Tier(name string, b bodies, features ...cpuid.FeatureID) tier {
	t := tier{name: name, bodies: b}
	for _, feature := range features {
		t.needs = append(t.needs, feature.String())
		if !cpuid.CPU.Has(feature) {
			t.missing = append(t.missing, feature.String())
		}
	}
	return t
}
