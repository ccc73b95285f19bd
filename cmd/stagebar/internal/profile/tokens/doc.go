// Package tokens estimates the tokens of source code with the o200k_base encoding.
package tokens
