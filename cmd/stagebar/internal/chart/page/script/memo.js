// A click draws the whole overview again, and most of its sums are of the same turns as before.

/**
 * Returns a function that works a result out only once for each list and choice. Neither may then be changed.
 * @template {object} List
 * @template {string | void} Choice
 * @template Result
 * @param {(list: List, choice: Choice) => Result} compute
 * @returns {(list: List, choice: Choice) => Result}
 */
export function remembered(compute) {
  /** @type {WeakMap<List, Map<Choice, Result>>} */
  const results = new WeakMap();
  return (list, choice) => {
    const ofList = results.get(list) ?? new Map();
    results.set(list, ofList);
    if (!ofList.has(choice)) ofList.set(choice, compute(list, choice));
    return ofList.get(choice);
  };
}
