/** The widths of the customer's columns as fixed-width text. */
export const alignedWidths: readonly number[] = [11, 28, 23, 12, 24, 10, 16, 8, 11, 8, 12, 20];
