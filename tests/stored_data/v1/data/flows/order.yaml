version: 1
name: order
description: Send the order form
variables:
  name: {description: Name, example: Zoe}
  size: {description: Size, example: M}
steps:
  - do: open
    value: http://shop.test/order
    expect: {url: /order}
  - do: fill
    element: {role: textbox, name: Name}
    value: '{{name}}'
  - do: fill
    element: {role: select, name: Size}
    value: '{{size}}'
  - do: click
    element: {role: button, name: Send}
    expect: {url: /sent, text: Thank you.}
