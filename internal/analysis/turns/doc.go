// Package turns says what a turn is: a prompt, and all the work that it led to.
//
// A repaired tree goes in, and each call and stage comes out in one turn. The work is first cut
// into pieces that are known to belong together (pieces.go), as a sub-agent does with the tool
// whose arguments had its task. Then each piece, in order of time,
// gets the verdict of the first row of this table that applies to it (evidence.go).
//
//	the piece                                                  is
//	---------------------------------------------------------  ------------------------------------
//	says that it is an aside, such as a title                  an aside
//	says that it is a sub-agent's                              part of the last turn to run a tool
//	brings the news that background work has ended, or
//	  begins the moment that such work has                     part of the turn that launched it
//	is the agent's span of a prompt                            a new turn
//	lies within an earlier piece's tool                        part of that
//	is the tools that an earlier piece asked for               part of that
//	tries a failed call again                                  part of that
//	sends the results of an earlier piece's tools              part of that
//	goes on with a conversation, with no person in between     part of that
//	anything else                                              a new turn
//
// Last, a lone model call that is unlike the agent's main loop is an aside too. An aside starts no
// turn, and goes to the nearest (asides.go). extent.go gives each turn its spans and its length,
// and between.go names the time that lies between its pieces, and between turns.
//
// The report, diff, --trace, watch and the Collector's connector all call [Find]. The last three
// only choose which spans to give it: see select.go, current.go and pending.go.
package turns
