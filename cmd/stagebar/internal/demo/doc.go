// Package demo has the two experiments of "stagebar demo".
package demo
