// Package sheet reads small CSV tables that may have been through a spreadsheet.
package sheet
