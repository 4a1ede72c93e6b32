package batch

import (
	"database/sql"
	"database/sql/driver"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/duckdb/duckdb-go/v2"
)

// exactSum is the SQL function exact_sum(numbers, average). It adds numbers,
// which spaces separate, as fractions, and rounds once.
type exactSum struct{ config duckdb.ScalarFuncConfig }

func registerExactSum(t *testing.T, conn *sql.Conn) {
	typeOf := func(kind duckdb.Type) duckdb.TypeInfo {
		info, err := duckdb.NewTypeInfo(kind)
		if err != nil {
			t.Fatal(err)
		}
		return info
	}
	function := &exactSum{duckdb.ScalarFuncConfig{
		InputTypeInfos: []duckdb.TypeInfo{typeOf(duckdb.TYPE_VARCHAR), typeOf(duckdb.TYPE_BOOLEAN)},
		ResultTypeInfo: typeOf(duckdb.TYPE_DOUBLE),
	}}
	if err := duckdb.RegisterScalarUDF(conn, "exact_sum", function); err != nil {
		t.Fatal(err)
	}
}

func (e *exactSum) Config() duckdb.ScalarFuncConfig { return e.config }

func (*exactSum) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(args []driver.Value) (any, error) {
		numbers := strings.Fields(args[0].(string))
		total, notFinite := new(big.Rat), 0.0
		for _, number := range numbers {
			x, err := strconv.ParseFloat(number, 64)
			if err != nil {
				return nil, err
			}
			if math.IsNaN(x) || math.IsInf(x, 0) {
				notFinite += x
			} else {
				total.Add(total, new(big.Rat).SetFloat64(x))
			}
		}
		if math.IsNaN(notFinite) {
			return math.NaN(), nil // its sign depends on the processor
		} else if notFinite != 0 {
			return notFinite, nil
		}
		if args[1].(bool) {
			total.Quo(total, big.NewRat(int64(len(numbers)), 1))
		}
		rounded, _ := total.Float64()
		return rounded, nil
	}}
}
