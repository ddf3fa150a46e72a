// Checks a receipt, and a consistency proof from an older checkpoint, with Go's sumdb packages.
// Usage: sumdb KEY RECEIPT OLD_CHECKPOINT HASH...
package main

import (
	"encoding/base64"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func hashes(lines []string) (parsed []tlog.Hash) {
	for _, line := range lines {
		parsed = append(parsed, must(tlog.ParseHash(line)))
	}
	return parsed
}

func open(signed string) (int64, tlog.Hash) {
	keys := note.VerifierList(must(note.NewVerifier(os.Args[1])))
	lines := strings.Split(must(note.Open([]byte(signed), keys)).Text, "\n")
	return must(strconv.ParseInt(lines[1], 10, 64)), must(tlog.ParseHash(lines[2]))
}

func main() {
	head, signed, _ := strings.Cut(os.Args[2], "\n\n")
	lines := strings.Split(head, "\n")
	entry := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[1], "extra ")))
	index := must(strconv.ParseInt(strings.TrimPrefix(lines[2], "index "), 10, 64))
	size, root := open(signed)
	check(tlog.CheckRecord(hashes(lines[3:]), size, root, index, tlog.RecordHash(entry)))
	oldSize, oldRoot := open(os.Args[3])
	check(tlog.CheckTree(hashes(os.Args[4:]), size, root, oldSize, oldRoot))
}
