import { isTrue } from './read-xml.js';

/**
 * The state of the stored results of a workbook's formulas. `pending`: the next program that opens it has to
 * calculate them, so 0 and empty text may be placeholders. `incomplete`: the results were out of date when it was saved.
 */
export type Calculation = 'done' | 'pending' | 'incomplete';

/** Reads the element `calcPr`. `hasChain` tells that the workbook has a `calcChain`, which Excel writes once it has calculated. */
export function calculationOf(
  attribute: (name: string) => string | undefined,
  hasChain: boolean,
): Calculation {
  if (!isTrue(attribute('calcCompleted') ?? '1')) return 'incomplete';
  // In manual mode, XlsxWriter leaves out fullCalcOnLoad and still writes placeholders.
  const neverCalculated = !isTrue(attribute('calcOnSave') ?? '1') && !hasChain;
  return isTrue(attribute('fullCalcOnLoad')) || neverCalculated ? 'pending' : 'done';
}

/** Whether a formula's cell, with this type and text, holds a real result. */
export function isCalculated(calculation: Calculation, type: string, text: string | undefined): boolean {
  if (calculation === 'incomplete' || text === undefined) return false;
  if (calculation === 'pending') return type === 'b' ? text !== '' : !/^(?:0(?:\.0+)?)?$/.test(text);
  return text !== '' || type === 'str' || type === 'inlineStr';
}
