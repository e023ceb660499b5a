async (url, task) => {
  const answer = await fetch(url, { signal: task.signal });
  return { status: answer.status, text: await answer.text() };
};
