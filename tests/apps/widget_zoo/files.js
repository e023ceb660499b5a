/** Each file's name and text, for a form to post. */
export const contentsOf = (files) =>
  Promise.all([files ?? []].flat().map(async (file) => `${file.name}:${await file.text()}`));
