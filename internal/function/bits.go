package function

import (
	"math/bits"

	"github.com/reprise/reprise/vector"
)

func bitFunctions() []Function {
	binary := func(kernelFor func(width int64) kernel) []overload { return onWords(2, kernelFor) }
	bitwise := func(compute func(x, y int64) int64) []overload {
		return binary(func(int64) kernel { return map2(compute) })
	}
	counts := onWords(1, func(width int64) kernel {
		return map1(func(x int64) int64 { return int64(bits.OnesCount64(uint64(x) << (64 - width))) })
	})
	for i := range counts {
		counts[i].result = vector.TinyInt
	}
	return []Function{
		define("&", "The bits that are set in both.", bitwise(func(x, y int64) int64 { return x & y })...),
		define("|", "The bits that are set in either.", bitwise(func(x, y int64) int64 { return x | y })...),
		define("xor", "The bits that are set in just one.", bitwise(func(x, y int64) int64 { return x ^ y })...),
		define("~", "Flips every bit.", onWords(1, func(int64) kernel { return map1(func(x int64) int64 { return ^x }) })...),
		define("<<", "Shifts left. A negative operand or an overflow fails the row.", binary(shiftLeft)...),
		define(">>", "Shifts right and keeps the sign. A count that is negative, or the type's width or more, gives 0.", binary(shiftRight)...),
		define("bit_count", "How many bits are set.", counts...),
		define("gcd, greatest_common_divisor", "The greatest common divisor.", takes(bigint, bigint).gives(bigint, try2(commonDivisor))),
		define("lcm, least_common_multiple", "The least common multiple.", takes(bigint, bigint).gives(bigint, try2(commonMultiple))),
		define("factorial", "The product of the integers from 1 to n.", takes(integer).gives(hugeint, try1(factorial))),
	}
}

// onWords lists a function for each integer kind of up to 64 bits.
func onWords(operands int, kernelFor func(width int64) kernel) (overloads []overload) {
	for i, kind := range []vector.Kind{vector.TinyInt, vector.SmallInt, integer, bigint} {
		overloads = append(overloads, takes([]vector.Kind{kind, kind}[:operands]...).gives(kind, kernelFor(8<<i)))
	}
	return overloads
}

func shiftLeft(width int64) kernel {
	return try2(func(x, count int64) (int64, problem) {
		if x < 0 || count < 0 {
			return 0, "neither operand can be negative"
		}
		return x << count, check(x == 0 || count < width-int64(bits.Len64(uint64(x))), overflow)
	})
}

func shiftRight(width int64) kernel {
	return map2(func(x, count int64) int64 {
		if count < 0 || count >= width {
			return 0
		}
		return x >> count
	})
}

func commonDivisor(x, y int64) (int64, problem) {
	for y != 0 {
		x, y = y, x%y
	}
	x = max(x, -x)
	return x, check(x >= 0, outOfRange)
}

func commonMultiple(x, y int64) (int64, problem) {
	if x == 0 || y == 0 {
		return 0, ""
	}
	divisor, _ := commonDivisor(x, y)
	product, ok := multiplyNarrow(x/divisor, y)
	product = max(product, -product)
	return product, check(ok && product >= 0, outOfRange)
}

func factorial(n int64) (vector.Int128, problem) {
	product, ok := vector.Widen(1), n >= 0
	for ; ok && n > 1; n-- {
		product, ok = multiplyWide(product, vector.Widen(n))
	}
	return product, check(ok, "the number must be from 0 to 33")
}
