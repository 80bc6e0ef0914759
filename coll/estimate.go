package coll

func byDefault(s *Shape) *Algorithm { return registry[s.Op][0] }
