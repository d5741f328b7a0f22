import { isTrue } from './read-xml.js';

/**
 * What a workbook says of its formulas' stored results. `pending`: the program that opens it is to calculate them, so
 * 0 and empty text may be placeholders. `incomplete`: it was saved with results that were out of date.
 */
export type Calculation = 'done' | 'pending' | 'incomplete';

/** From the attributes of the workbook's `calcPr`. Excel lists the formulas that it has calculated in a chain. */
export function calculationOf(
  attribute: (name: string) => string | undefined,
  hasChain: boolean,
): Calculation {
  if (!isTrue(attribute('calcCompleted') ?? '1')) return 'incomplete';
  // In manual mode, XlsxWriter leaves out fullCalcOnLoad and still writes placeholders.
  const neverCalculated = !isTrue(attribute('calcOnSave') ?? '1') && !hasChain;
  return isTrue(attribute('fullCalcOnLoad')) || neverCalculated ? 'pending' : 'done';
}

/** `type` and `text` are those of a formula's cell. */
export function isCalculated(calculation: Calculation, type: string, text: string | undefined): boolean {
  if (calculation === 'incomplete' || text === undefined) return false;
  if (calculation === 'pending') return type === 'b' ? text !== '' : !/^(?:0(?:\.0+)?)?$/.test(text);
  return text !== '' || type === 'str' || type === 'inlineStr';
}
