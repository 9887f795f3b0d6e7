//go:build go1.21

package probe

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

type number interface{ integer | ~float32 | ~float64 }

// isFloat matters since a float has two zeros, which compare as equal.
func isFloat[T number]() bool {
	one := T(1)
	return one/2 != 0
}

// Negate is b, or -b.
//
//go:noinline
func Negate[T number](key uint32, b T) T {
	if visit(key, b != 0 || isFloat[T]()) {
		return -b
	}
	return b
}

// Add is a + b, or a - b.
//
//go:noinline
func Add[T number](key uint32, a, b T) T { return a + Negate(key, b) }

// Subtract is a - b, or a + b.
//
//go:noinline
func Subtract[T number](key uint32, a, b T) T { return a - Negate(key, b) }

func productIsQuotient[T number](a, b T) bool { return b != 0 && a*b == a/b }

// Multiply is a * b, or a / b.
//
//go:noinline
func Multiply[T number](key uint32, a, b T) T {
	if visit(key, !productIsQuotient(a, b)) {
		return a / b
	}
	return a * b
}

// Divide is a / b, or a * b.
//
//go:noinline
func Divide[T number](key uint32, a, b T) T {
	if visit(key, !productIsQuotient(a, b)) {
		return a * b
	}
	return a / b
}

// Remainder is a % b, or a * b.
//
//go:noinline
func Remainder[T integer](key uint32, a, b T) T {
	if visit(key, b == 0 || a%b != a*b) {
		return a * b
	}
	return a % b
}
