// Package words puts numbers and users' names into text for people.
package words
