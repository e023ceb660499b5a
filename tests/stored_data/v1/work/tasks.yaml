version: 1
tasks:
  - name: order
    flow: order
    variables: {name: Ida, size: M}
    check: {script: document.body.innerText, contains: Thank you}
