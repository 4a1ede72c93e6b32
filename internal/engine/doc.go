// Package engine owns a state folder's running versions and their publishers, and answers questions about it.
//
// A [Program] is SQL that has been planned. A folder is a state folder as it was read, which is all that a report needs.
// Whoever holds its lock is the owner, which runs one shift after another: a runner for each version, and a courier for
// each outlet. A command that changes anything is a client. It sends verbs to the owner, and becomes that if there is none.
// With shards each process is a member, and the one with the head's seat is the owner.
package engine
