// Package overview shows many sessions at once: what a week went on and what it cost, the same by day,
// project or version, and whether the agent itself has got slower. An analysed run goes in, and text or JSON
// comes out. Its active time is the sum of the turns' own, since two agents at once did twice the work.
package overview
