// Package sheet reads CSV tables that may have been through a spreadsheet.
//
// Text goes in, with any of the usual separators, a title above the header, and
// either decimal mark. The cells of the columns that were asked for come out.
package sheet
