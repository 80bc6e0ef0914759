package measure

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxSize is the largest block that can be measured.
const MaxSize = 1 << 30

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*(?:([kmg])i?)?b?$`)

// ParseSizes reads sizes separated by commas, such as "8, 64k, 1MiB". Every
// unit is a power of 1024. "8:1M" stands for 8, 16, 32 and so on up to 1 MiB.
func ParseSizes(list string) ([]int, error) {
	var sizes []int
	for item := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		from, to, isRange := strings.Cut(item, ":")
		if !isRange {
			to = from
		}
		first, err := parseSize(from)
		if err != nil {
			return nil, err
		}
		last, err := parseSize(to)
		if err != nil {
			return nil, err
		}
		if last < first {
			return nil, fmt.Errorf("sizes %q end before they begin", item)
		}
		for size := int64(first); size <= int64(last); size *= 2 {
			sizes = append(sizes, int(size))
		}
	}
	return distinct(sizes), nil
}

func parseSize(text string) (int, error) {
	text = strings.TrimSpace(text)
	parts := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, fmt.Errorf("%q is not a size such as 256, 64k or 1MiB", text)
	}
	size, err := strconv.ParseFloat(parts[1], 64)
	size *= map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}[parts[2]]
	if err != nil || size > MaxSize {
		return 0, fmt.Errorf("size %q is over the limit of %s", text, FormatSize(MaxSize))
	}
	if size == 0 || size != float64(int(size)/Elem*Elem) {
		return 0, fmt.Errorf("size %q is not a positive multiple of %d bytes, the size of a float32", text, Elem)
	}
	return int(size), nil
}

// FormatSize writes a size in the largest unit that keeps it exact.
func FormatSize(bytes int) string {
	unit := 0
	for ; bytes != 0 && bytes%1024 == 0 && unit < 3; unit++ {
		bytes /= 1024
	}
	return fmt.Sprintf("%d %s", bytes, []string{"B", "KiB", "MiB", "GiB"}[unit])
}
