package text_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"abridge/compact/internal/text"
)

func TestAFailureIsToldFromCodeThatHandlesOne(t *testing.T) {
	for line, fails := range map[string]bool{
		"Traceback (most recent call last):": true, "django.db.OperationalError: no such table": true, "--- FAIL: TestPay (0.00s)": true,
		"FAILED tests/a.py::test_b": true, "E   assert 1 == 2": true, "error[E0308]: mismatched types": true, "a.ts(3,1): error TS2304: x": true,
		"panic: runtime error": true, "npm ERR! code 1": true, "Tests: 2 failed, 9 passed": true, "<returncode>1</returncode>": true,
		"Command exited with code 2": true,

		"<returncode>0</returncode>": false, "    raise ValueError(x)": false, "    except KeyError:": false, "9 passed, 0 failed": false,
		"\treturn errors.New(x)": false, "12:     error = None": false,
	} {
		assert.Equal(t, fails, len(text.Failures("ok\n"+line+"\nok\n")) == 1, line)
	}
}
