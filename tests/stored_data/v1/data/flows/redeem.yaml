version: 1
name: redeem
description: Send the redeem form
variables:
  name: {description: Name, example: Zoe}
  code: {description: Code, secret: true}
steps:
  - do: open
    value: http://shop.test/redeem
    expect: {url: /redeem}
  - do: fill
    element: {role: textbox, name: Name}
    value: '{{name}}'
  - do: fill
    element: {role: textbox, name: Code}
    value: '{{code}}'
  - do: click
    element: {role: button, name: Send}
    expect: {url: /sent, text: Thank you.}
