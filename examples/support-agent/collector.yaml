# The default of 6s suits exporters that send every 5s. The SDK sends every 200ms.
settle: 1s
